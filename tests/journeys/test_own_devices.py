import pytest

from hmsync import Store
from tests.support.postgres import free_port
from tests.support.relay import ThreadRelay

connected = pytest.mark.usefixtures("recovery_key")


@connected
def test_what_one_device_writes_the_other_reads_without_being_told_to_sync(laptop, desktop):
    added = laptop("add", "We chose Postgres for orders", "--project", "shop")
    [found] = desktop("search", "postgres")
    assert (found["id"], found["author"]) == (added["id"], added["author"])
    desktop("forget", added["id"])
    assert laptop.texts() == []


def test_a_wrong_code_uploads_nothing_and_the_right_one_merges(laptop, desktop, relay):
    laptop("add", "the laptop's")
    desktop("add", "the desktop's")
    laptop.connect(relay)
    code = laptop("invite")["code"]
    held = relay.items()
    for wrong in ("nonsense", code[:-6], code[:-8] + code[-8:][::-1]):
        refused = desktop.run("connect", "--code", wrong)
        assert (refused.code, "hmsync invite" in refused.err) == (1, True)
    assert relay.items() == held
    desktop("connect", "--code", code)
    assert laptop.texts() == desktop.texts() == ["the desktop's", "the laptop's"]


def test_a_code_works_once_and_no_key_is_replaced_silently(laptop, desktop, device, relay):
    laptop.connect(relay)
    code = laptop("invite")["code"]
    desktop("connect", "--code", code)
    assert device("third").run("connect", "--code", code).code == 1
    stranger = device("stranger")
    stranger.connect(relay)
    before = stranger("status")["spaces"][0]["id"]
    assert stranger.run("connect", "--code", laptop("invite")["code"]).code == 1
    assert stranger("status")["spaces"][0]["id"] == before


def test_a_bad_relay_or_token_is_named_and_can_be_tried_again(laptop, relay):
    laptop("add", "kept")
    for url, token, named in [
        (relay.url, "wrong", "token"),
        (f"http://127.0.0.1:{free_port()}", relay.token, "reach"),
        ("http://relay.invalid", relay.token, "--allow-http"),
    ]:
        refused = laptop.run("connect", "--relay", url, "--token", token)
        assert (refused.code, named in refused.err) == (1, True), refused.err
    laptop.connect(relay)
    assert laptop.texts() == ["kept"]


@connected
def test_offline_edits_show_as_pending_then_merge_or_conflict(laptop, desktop, relay):
    merged = laptop("add", "café\n缓存\n🐘")["id"]
    clashing = laptop("add", "port is 8080")["id"]
    desktop("sync")
    relay.stop()
    laptop("edit", merged, "--text", "thé\n缓存\n🐘")
    desktop("edit", merged, "--text", "café\n缓存\n🦣")
    laptop("edit", clashing, "--text", "port is 9000")
    desktop("edit", clashing, "--text", "port is 3000")
    status = laptop("status")
    assert (status["pending"] > 0, status["relays"][0]["state"]) == (True, "unreachable")
    assert laptop.run("sync").code == 1

    relay.start()
    for each in (laptop, desktop, laptop):
        each("sync")
    assert laptop("show", merged)["text"] == desktop("show", merged)["text"] == "thé\n缓存\n🦣"
    [conflict] = desktop("conflicts")
    assert conflict["conflict"] == ["port is 9000", "port is 3000"]
    desktop("conflicts", clashing, "--keep", "1")
    assert (laptop("conflicts"), laptop("show", clashing)["text"]) == ([], "port is 9000")
    assert laptop("status")["relays"][0]["state"] == "in sync"


@connected
def test_moving_to_another_relay_reaches_the_other_device(laptop, desktop, relay, tmp_path):
    laptop("add", "before the move")
    with ThreadRelay(tmp_path / "new", token="another token") as new:
        laptop("relay", "add", new.url, "--token", new.token)
        laptop("relay", "remove", relay.url)
        desktop("sync")
        relay.stop()
        desktop("add", "after the move")
        assert [known["url"] for known in desktop("relay", "list")] == [new.url]
        assert laptop.texts() == ["after the move", "before the move"]


def test_losing_a_laptop_and_recovering(laptop, desktop, device, relay, recovery_key):
    laptop("add", "before the loss")
    lost = laptop("status")["device"]
    replacement = device("replacement")
    assert replacement.run("connect", "--relay", relay.url, "--recover", "not my words").code == 1
    replacement("connect", "--relay", relay.url, "--recover", recovery_key)
    replacement("device", "remove", lost, "--yes")
    replacement("add", "after the loss")
    assert desktop.texts() == ["after the loss", "before the loss"]
    assert laptop.run("sync").code == 1
    assert "after the loss" not in laptop.texts()


def test_the_recovery_key_opens_a_home_whose_key_is_lost(laptop, recovery_key, monkeypatch):
    laptop("add", "kept")
    (laptop.home / "key.json").unlink()
    assert "hmsync home unlock" in laptop.run("list").err
    monkeypatch.setenv("HMSYNC_PASSPHRASE", "new")
    assert laptop("unlock", "--recovery-key", recovery_key) == {"key": "passphrase"}
    assert laptop.texts() == ["kept"]


@connected
@pytest.mark.parametrize("place", [0, 0.5])
def test_doctor_keeps_a_damaged_database_and_fetches_it_again(laptop, desktop, place):
    laptop("add", "kept")
    identity = laptop("status")["device"]
    database = laptop.home / "memory.db"
    with database.open("r+b") as file:
        file.seek(int(database.stat().st_size * place))
        file.write(b"\0" * 100)
    damaged = database.read_bytes()
    assert laptop.run("doctor").err.strip().endswith("`hmsync doctor --repair`.")
    assert laptop("doctor", "--repair")["ok"]
    assert [kept.read_bytes() for kept in laptop.home.glob("damaged-*/memory.db")] == [damaged]
    assert "purged ones too" in laptop.run("doctor").out
    laptop("add", "written afterwards")
    assert laptop.texts() == desktop.texts() == ["kept", "written afterwards"]
    assert laptop("status")["device"] == identity


def damage_a_page_of(device, table):
    with Store(device.home) as store, store._device.core.db.read() as connection:
        query = "SELECT pageno FROM dbstat WHERE name = ? AND pagetype = 'leaf' ORDER BY path"
        pages = [page for (page,) in connection.execute(query, (table,))]
    with (device.home / "memory.db").open("r+b") as file:
        file.seek(pages[len(pages) // 2] * 4096 - 2000)
        file.write(b"\0" * 100)


@connected
def test_doctor_saves_what_a_damaged_database_had_not_sent(laptop, desktop):
    laptop("add", "sent")
    (laptop.home / "settings.toml").write_text("[sync]\nautomatic = false\n")
    laptop("add", "not sent")
    damage_a_page_of(laptop, "contents")
    report = laptop.run("doctor", "--repair").out
    assert "were saved: 1." in report and "may be lost" not in report
    laptop("sync")
    assert laptop.texts() == desktop.texts() == ["not sent", "sent"]


def test_doctor_reads_past_a_damaged_page_where_there_is_no_relay(laptop):
    with Store(laptop.home) as store:
        store.add_many({"text": f"note {n} " + "x" * 300} for n in range(100))
    damage_a_page_of(laptop, "edits")
    assert "Others may be lost." in laptop.run("doctor", "--repair").out
    kept = {int(memory["text"].split()[1]) for memory in laptop("list", "--all")}
    assert {0, 99} <= kept and 85 <= len(kept) < 100


def test_doctor_gives_up_on_a_table_whose_only_page_is_damaged(laptop):
    laptop("add", "only here")
    damage_a_page_of(laptop, "edits")
    assert "left as it is" in laptop.run("doctor", "--repair").err


def test_doctor_leaves_a_damaged_database_alone_if_there_is_no_relay(laptop):
    laptop("add", "only here")
    (laptop.home / "memory.db").write_bytes(b"junk" * 4096)
    assert "restore-backup" in laptop.run("doctor", "--repair").err
    assert (laptop.home / "memory.db").read_bytes() == b"junk" * 4096

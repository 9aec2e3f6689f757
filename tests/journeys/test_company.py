import pytest


@pytest.fixture
def dana(device, laptop, recovery_key):
    """A writer in the company space that the laptop's owner started."""
    laptop("space", "create", "acme")
    member = device("dana")
    member.join(laptop, "--space", "acme", "--role", "writer", "--name", "Dana")
    return member


def test_the_team_sees_what_is_shared_and_nothing_personal(laptop, desktop, dana):
    laptop("add", "My salary review is in May")
    rule = laptop("add", "Deploys need a second approver")
    laptop("share", rule["id"], "--space", "acme")
    dana("add", "The VPN moved to WireGuard", "--space", "acme")
    assert dana.texts() == ["Deploys need a second approver", "The VPN moved to WireGuard"]
    desktop("sync")
    [found] = desktop("search", "WireGuard")
    assert (found["space"], found["author"]) == ("acme", "Dana")
    assert "acme, by Dana" in desktop.run("search", "WireGuard").out


def test_a_reader_cannot_write(laptop, dana):
    laptop("member", "role", "Dana", "reader", "--space", "acme")
    dana("sync")
    assert dana.run("add", "refused", "--space", "acme").code == 1
    assert [m["role"] for m in dana("member", "list", "--space", "acme")] == ["admin", "reader"]


def test_a_removed_member_reads_nothing_new(laptop, dana):
    dana("add", "before", "--space", "acme")
    laptop("member", "remove", "Dana", "--space", "acme", "--yes")
    laptop("add", "after", "--space", "acme")
    dana.run("sync")
    assert (dana.texts(), laptop.texts()) == (["before"], ["after", "before"])
    dana("space", "leave", "acme")
    assert ([space["name"] for space in dana("space", "list")], dana.texts()) == (["personal"], [])


def test_an_announcement_is_shown_once_and_listed_until_it_expires(laptop, dana):
    laptop("announce", "--message", "Freeze starts on Monday", "--space", "acme")
    assert "Freeze starts on Monday" in dana.run("list").err
    assert "Freeze" not in dana.run("list").err
    assert [news["message"] for news in dana("announcements")] == ["Freeze starts on Monday"]
    assert dana.texts() == []


def test_a_purge_reaches_the_team_and_is_confirmed_by_the_relay(laptop, dana, relay):
    mistake = dana("add", "The root password is on a sticky note", "--space", "acme")
    assert len(laptop.texts()) == 1
    [erasure] = dana("forget", mistake["id"], "--purge", "--yes")["erasure"]
    assert erasure["confirmed"] == [relay.url]
    assert laptop("list", "--status", "any") == []


def test_a_purge_by_filter_reports_only_on_its_own_space(laptop, dana):
    laptop("add", "A draft", "--space", "acme", "--tag", "draft")
    done = laptop("purge", "--space", "acme", "--tag", "draft", "--yes")
    assert [erasure["space"] for erasure in done["erasure"]] == ["acme"]


def test_an_operators_notice_is_labelled(laptop, recovery_key, relay):
    relay.post_notice("Down on Sunday \x1b[2J")
    laptop("sync")
    shown = laptop.run("status").out
    assert ("(unverified): Down on Sunday" in shown, "\x1b[2J" in shown) == (True, False)

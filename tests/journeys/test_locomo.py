"""A real body of conversation, from one device to another through a relay's own process."""

import re
from datetime import UTC, datetime

from tests.benchmarks.recall_data import locomo
from tests.support.clock import FakeClock
from tests.support.paths import outside_file
from tests.support.plaintext import raw_files
from tests.support.relay import ProcessRelay

_WORD = re.compile(rb"[a-z]{7,}")  # shorter ones turn up in ciphertext by chance


def words_in(content):
    return set(_WORD.findall(content.lower()))


def everything_stored(relay, *stores):
    return b"".join(
        [
            relay.log.read_bytes(),
            raw_files(relay.data),
            *(raw_files(store.home) for store in stores),
        ]
    )


def test_another_device_gives_the_same_answers_and_no_file_gives_away_a_word(
    real_model, open_store, scratch_user, tmp_path
):
    conversations = list(locomo(outside_file("data/locomo-dev.json")))
    # Neither time passing nor a sleep may change the ranking between one device and the other.
    clock = FakeClock(datetime.now(UTC))
    for name in "ab":
        (scratch_user / name).mkdir()
        (scratch_user / name / "settings.toml").write_text("[sleep]\nautomatic = false\n")
    a, b = open_store("a", clock), open_store("b", clock)
    for number, (turns, _) in enumerate(conversations):
        a.add_many(
            turn | {"project": f"periwinkle{number}", "tags": ["marmalade"]} for turn in turns
        )
    a.index()

    with ProcessRelay(tmp_path / "relay") as relay:
        a.connect(relay.url, token=relay.token)
        b.join(a.invite().code)
        assert b.index().embedded == 0
        assert b.count() == sum(len(turns) for turns, _ in conversations)
        for number, (_, questions) in enumerate(conversations):
            for question, _ in questions:
                options = {"project": f"periwinkle{number}", "reinforce": False}
                on_a, on_b = (
                    [hit.memory.id for hit in s.search(question, **options)] for s in (a, b)
                )
                assert on_a == on_b != []
        stored = everything_stored(relay, a, b)

    # Files hold words of their own, such as column names. They are there with no memories too.
    with ProcessRelay(tmp_path / "empty") as empty_relay:
        empty = open_store("empty")
        empty.connect(empty_relay.url, token=empty_relay.token)
        innocent = words_in(everything_stored(empty_relay, empty))
    spoken = " ".join(turn["text"] for turns, _ in conversations for turn in turns)
    secret = words_in(f"{spoken} periwinkle marmalade".encode())
    assert len(secret) > 1_000
    assert secret & words_in(stored) - innocent == set()

"""When `context` speaks and when it does not, and what it shows of an exchange."""

import pytest

from hmsync.model.exchanges import HANDOFF_TAG, Failure, Turn, exchange_of
from hmsync.model.filters import Filters
from hmsync.model.sessions import USEFUL_TAG, WRONG_TAG
from hmsync.model.statements import UNCONFIRMED_TAG
from hmsync.recall.prompts import looks_back

TIMEOUT = Turn(
    "the nightly invoice export to the warehouse keeps timing out",
    "The warehouse driver opened a connection for each row. It now uses one pool.",
)
NOTES = [
    "Die Rechnungsnummern beginnen immer mit dem Kürzel QX.",
    "Der Export läuft jede Nacht um drei Uhr auf dem Server.",
    "Las facturas se envían el primer día de cada mes.",
    "La base de datos de pedidos está en Postgres.",
    "Les factures sont envoyées le premier jour du mois dans une archive.",
    "De facturen staan op het netwerk van een andere afdeling.",
    "Le fatture sono inviate con il primo giorno del mese.",
    "Счета отправляются в первый день каждого месяца.",
    "請求書は毎月一日に送られます。",
]


def record(store, turn, session="earlier"):
    text, meta = exchange_of(turn)
    return store.add(text, kind="exchange", session=session, meta=meta)


def later(store, prompt, *earlier):
    for each in earlier:
        record(store, Turn(each, "Done."), "now")
    entries = store._device.recall.entries(prompt, Filters(), (), "now", session="now")
    return "\n".join(entry.text for entry in entries)


@pytest.fixture(params=["keywords", "model"])
def any_store(request, monkeypatch, open_store):
    if request.param == "model":
        monkeypatch.delenv("HMSYNC_EMBEDDER")
    return open_store()


def test_an_order_is_not_answered_with_older_ones(any_store):
    orders = [
        "push it",
        "commit and open a PR",
        "yes, 2",
        "👍",
        "ja, mach weiter",
        "pousse la branche",
    ]
    for order in orders:
        record(any_store, Turn(order, f"Done: {order}."))
    assert [order for order in orders if any_store.context(order)] == []


def test_unrelated_prompts_get_nothing_in_any_language(any_store):
    any_store.add_many({"text": text} for text in NOTES)
    record(any_store, Turn(NOTES[0], NOTES[1]))
    unrelated = [
        "Mach den Knopf auf der Startseite etwas größer und blau",
        "Schreib mir ein kurzes Gedicht über den Herbst",
        "Haz el botón de la página de inicio más grande y azul",
        "Por favor cambia el color del menu principal",
        "Écris-moi un petit poème sur la mer",
        "Maak de knop op het scherm van een lichtere kleur",
        "Scrivi una poesia sul mare con il sole",
        "Напиши короткое стихотворение про осень",
        "秋についての短い詩を書いてください",
    ]
    assert [prompt for prompt in unrelated if any_store.context(prompt)] == []
    assert NOTES[0] in any_store.context("Womit beginnen die Rechnungsnummern?")
    assert NOTES[2] in any_store.context("¿Cuándo se envían las facturas?")


def test_the_only_memory_of_a_new_store_is_recalled_by_keywords(store):
    store.add("The invoice exporter writes Parquet files")
    assert "Parquet" in store.context("How does the invoice exporter write files, take 0?")
    assert "Parquet" in store.context("What format does the invoice exporter use for output?")
    assert store.context("Put the customer's logo on each invoice") == ""


def test_earlier_work_on_the_subject_is_recalled(any_store):
    record(any_store, TIMEOUT)
    assert "one pool" in any_store.context("why was the warehouse export timing out?")
    assert any_store.context("add a dark theme to the settings page") == ""


@pytest.mark.parametrize("turns", [1, 2])
def test_a_handoff_is_left_out_when_all_its_exchanges_are_shown(any_store, turns):
    exchanges = [record(any_store, turn) for turn in (TIMEOUT, Turn("commit", "Done."))[:turns]]
    handoff = any_store.add(
        f"Goal: {TIMEOUT.prompt}\nOutcome: {TIMEOUT.reply}\nTests: passed\nFiles: jobs/pool.py",
        kind="milestone",
        tags=[HANDOFF_TAG],
        derived_from=[exchange.id for exchange in exchanges],
    )
    shown = any_store.context("why was the warehouse export timing out?")
    assert exchanges[0].short_id in shown
    assert (handoff.short_id in shown) == (turns == 2)


def test_a_question_about_routine_gets_a_note_and_an_order_does_not(store):
    store.add("Run the tests with make check")
    record(store, Turn("how do I run the tests?", "Let me look."))
    assert store.context("how do we run the tests?").count("- [") == 1
    assert store.context("run the tests") == ""


def test_a_prompt_about_the_past_borrows_the_sessions_subject(store):
    record(store, TIMEOUT)
    earlier = ("the warehouse export is timing out", "ok, try that")
    assert "one pool" in later(store, "have we seen this before?", *earlier)
    assert later(store, "push it") == ""
    assert store.context("have we seen this before?") == ""


def test_mid_session_a_question_about_the_past_is_answered_and_a_follow_up_is_not(any_store):
    record(any_store, TIMEOUT)
    work = "add a currency column to the invoice export for the warehouse"
    assert later(any_store, "ok, now sort this warehouse invoice export by date", work) == ""
    assert "one pool" in later(any_store, "why was the nightly export timing out?")


def test_an_entry_shows_the_answer_and_not_the_pasted_prompt(store):
    log = "".join(f"line {n}: warehouse export retrying\n" for n in range(80))
    record(store, Turn(log, TIMEOUT.reply + "\nOther remarks follow here." * 80))
    text = store.context("why is the warehouse export retrying?")
    assert TIMEOUT.reply in text
    assert text.count("retrying") < 5


def test_an_entry_shows_the_action_that_answers(store):
    failure = Failure("make dist", "codesign: keychain is locked", "security unlock-keychain ci")
    commands = [f"make target{n}" for n in range(10)]
    reply = "The release is out.\n" + "It has many small improvements.\n" * 60
    record(store, Turn("cut a release", reply, commands=commands, failures=[failure]))
    assert "Then worked: security unlock-keychain ci" in store.context("codesign keychain locked")


def test_an_interrupted_turn_shows_its_finding_and_not_its_next_step(store):
    record(store, Turn(TIMEOUT.prompt, remarks=[TIMEOUT.reply, "Let me run the export again."]))
    text = store.context("why was the warehouse export timing out?")
    assert TIMEOUT.reply in text
    assert "Let me" not in text


def test_an_entry_leaves_out_what_would_fit_any_exchange(store):
    padding = "Perfect! All tests pass. Here's a summary of the changes:\n\n## Summary\n"
    record(store, Turn("yes please", padding + TIMEOUT.reply))
    assert f"] {TIMEOUT.reply}\n" in store.context("which pool does the warehouse driver use?")


def test_a_long_paste_that_shares_a_few_words_gets_nothing(any_store):
    record(any_store, TIMEOUT)
    paste = (
        "The release failed in the signing step of the nightly job: the notary rejected the bundle "
        "because its certificate expired, the keychain was locked, and the driver lost connection."
    )
    assert any_store.context(paste) == ""


def test_one_session_does_not_fill_the_first_hits(store):
    for n in range(5):
        record(store, Turn(f"warehouse export, try {n}", "The warehouse export ran."), "long")
    record(store, TIMEOUT, "short")
    assert "short" in [hit.memory.session for hit in store.search("warehouse export", limit=3)]


def test_marks_move_a_memory_and_doubted_ones_are_never_offered(store):
    tags = {"one": [WRONG_TAG], "two": [], "six": [USEFUL_TAG], "ten": [UNCONFIRMED_TAG]}
    for name in tags:
        store.add(f"The otter {name} eats fish", tags=tags[name])
    order = [hit.memory.text.split()[2] for hit in store.search("otter")]
    assert (order[0], order[-1]) == ("six", "one")
    assert not any(f"otter {name}" in store.context("otter") for name in ("one", "ten"))


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("the export hangs again", True),
        ("can you run the export again", False),
        ("can you tell me why the export hangs", True),
        ("add an export button", False),
    ],
)
def test_a_prompt_that_looks_back_is_told_from_a_request(prompt, expected):
    assert looks_back(prompt) == expected

"""Search with the real model."""

import logging
import shutil
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import apsw
import pytest

from hmsync import HmsyncError
from hmsync.api.services.warm_up import warm_up
from hmsync.recall.embeddings import backlog, model_files
from hmsync.recall.search import candidates, searcher
from hmsync.settings.recall import DEFAULT_EMBEDDER
from hmsync.storage import vectors

pytestmark = pytest.mark.usefixtures("real_model")

NOTES = [
    "We chose Postgres for orders",
    "The office dog is called Biscuit",
    "Invoices go out on the first of the month",
    "Flights to Lisbon are booked for the team",
]


def first(store, query, **options):
    return store.search(query, **options)[0].memory.text


def stored(store, memory):
    core = store._device.core
    with core.db.read() as connection:
        return vectors.carried(connection, core.reader.find(memory.id, None).row)


def offer(store, memory, embedding):
    core = store._device.core
    with core.db.write() as connection:
        vectors.accept(connection, [(core.reader.find(memory.id, None).row, embedding)])


@pytest.fixture
def other_model(tmp_path, open_store):
    """A folder with a model that differs from the default in its bytes."""
    open_store("downloader").index()
    files = model_files.files_in(model_files.cached_folder(DEFAULT_EMBEDDER))
    shutil.copy(files.tokenizer, tmp_path)
    doc_string = b"\x32\x05other"  # A field that any ONNX file may end with.
    (tmp_path / "model.onnx").write_bytes(files.graph.read_bytes() + doc_string)
    return tmp_path


def test_a_paraphrase_is_found_straight_after_adding(store):
    store.add_many({"text": text} for text in NOTES)
    assert first(store, "which database?") == NOTES[0]
    assert first(store, "name of our pet") == NOTES[1]
    assert len(store.search("when do we bill customers", similarity_min=0.3)) == 1


def test_an_edit_gets_a_new_vector(store):
    memory, *_ = store.add_many({"text": text} for text in NOTES)
    store.index()
    store.edit(memory.id, text="The bicycle has a flat tyre")
    assert stored(store, memory) is None
    assert first(store, "puncture on my bike") == "The bicycle has a flat tyre"


def test_the_end_of_a_long_text_is_found_by_meaning(store):
    store.add_many({"text": text} for text in NOTES)
    filler = "The committee reviewed the quarterly figures and adjourned. " * 40
    store.add(filler + "\n\nThe spare key is hidden under the flowerpot by the back door.")
    assert first(store, "how can I get into the house if locked out").endswith("back door.")


def test_a_rare_word_in_a_long_text_beats_a_vague_likeness(store):
    store.add("The zoo has a wombat, a koala and other Australian marsupials")
    store.add("The committee reviewed the figures. " * 900 + "quokka", kind="exchange")
    assert first(store, "quokka").endswith("quokka")


def test_the_background_thread_fills_in_vectors_unless_held(store, monkeypatch):
    monkeypatch.setattr(backlog, "_DELAY_SECONDS", 0.01)
    warm_up(store, rerank=False, show_progress=False)
    with store._device.recall.embedding_held():
        memory = store.add(NOTES[0])
        time.sleep(0.3)
        assert stored(store, memory) is None
    deadline = time.monotonic() + 60
    while stored(store, memory) is None:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_large_backlog_is_searched_by_keyword_meanwhile(store, monkeypatch):
    monkeypatch.setattr(backlog, "_DELAY_SECONDS", 600)
    monkeypatch.setattr(backlog, "_SMALL_BACKLOG_ROWS", 2)
    store.add_many({"text": text} for text in NOTES)
    assert first(store, "Lisbon") == NOTES[3]
    assert store.index_status().waiting == 4
    assert (store.index().embedded, store.index_status().waiting) == (4, 0)


def test_a_short_shortlist_finds_the_same(open_store, monkeypatch):
    store = open_store()
    store.add_many({"text": text, "project": text[0]} for text in NOTES)
    store.add("Rain is expected. " * 60 + "Our holiday is in Portugal.")
    expected = store.search("trip to Portugal", limit=2, reinforce=False)
    monkeypatch.setattr(candidates, "_BY_MEANING", 0)
    monkeypatch.setattr(searcher, "_SLOTS_WORTH_A_THREAD", 0)
    other = open_store()
    hits = other.search("trip to Portugal", limit=2, reinforce=False)
    assert [hit.memory.id for hit in hits] == [hit.memory.id for hit in expected]
    assert [hit.score for hit in hits] == pytest.approx([h.score for h in expected], abs=0.01)
    assert first(other, "a canine, not a trip to Portugal", project="T", limit=1) == NOTES[1]


def test_another_model_is_noticed_and_everything_is_indexed_again(
    open_store, other_model, monkeypatch
):
    store = open_store()
    memory, *_ = store.add_many({"text": text} for text in NOTES)
    store.index()
    old = stored(store, memory)
    store.close()
    monkeypatch.setenv("HMSYNC_EMBEDDER", "none")
    keywords = open_store()
    assert first(keywords, "orders") == NOTES[0]
    assert stored(keywords, memory) == old
    monkeypatch.setenv("HMSYNC_EMBEDDER", str(other_model))
    store = open_store()
    assert store.index().embedded == len(NOTES)
    assert stored(store, memory).model != old.model
    assert first(store, "which database?") == NOTES[0]


def test_a_carried_vector_is_kept_only_if_it_fits(open_store, monkeypatch):
    monkeypatch.setattr(backlog, "_DELAY_SECONDS", 600)
    sender, receiver = open_store("a"), open_store("b")
    original = sender.add(NOTES[0])
    sender.index()
    good, copy = stored(sender, original), receiver.add(NOTES[0])
    for change in ({"text_hash": b"x"}, {"vector": b"123"}, {"model": "x/0"}, {"model": "x"}):
        offer(receiver, copy, good._replace(**change))
        assert stored(receiver, copy) is None
    offer(receiver, copy, good)
    assert (stored(receiver, copy), receiver.index().embedded) == (good, 0)


def test_a_vector_from_a_device_with_another_model_is_made_again(store, open_store):
    sender = open_store("a")
    original = sender.add(NOTES[0])
    sender.index()
    copy = store.add(NOTES[0])
    offer(store, copy, stored(sender, original)._replace(model="0123/2", vector=b"ab"))
    assert first(store, "which database?") == NOTES[0]
    assert stored(store, copy) == stored(sender, original)


def test_without_the_model_keywords_work_and_the_user_is_told_once(
    open_store, other_model, monkeypatch, caplog
):
    graph = other_model / "model.onnx"
    whole = graph.read_bytes()
    graph.write_bytes(whole[:1_000])
    monkeypatch.setenv("HMSYNC_EMBEDDER", str(other_model))
    for store in (open_store(), open_store()):
        store.add(NOTES[0], key="once")
        assert first(store, "postgres") == NOTES[0]
    assert [r.levelno for r in caplog.records if "keywords only" in r.message] == [logging.WARNING]
    assert "does not load" in store.index_status().problem
    with pytest.raises(HmsyncError, match="does not load"):
        store.index()
    graph.write_bytes(whole)
    assert store.index().problem is None
    assert first(store, "which database?") == NOTES[0]


def test_a_download_that_fails_is_quiet_and_not_tried_again_at_once(open_store, monkeypatch, capfd):
    asked = []

    class Refusing(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(403)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Refusing) as hub:
        Thread(target=hub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", address)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setenv("HMSYNC_EMBEDDER", "nobody/nothing")
        for store in (open_store(), open_store()):
            store.add(NOTES[0], key="once")
            assert first(store, "postgres") == NOTES[0]
        hub.shutdown()
    assert len(asked) == 1
    assert "could not be downloaded" in store.index_status().problem
    assert capfd.readouterr() == ("", "")


def test_context_follows_meaning_and_is_empty_without_it(store):
    store.add_many({"text": text} for text in [*NOTES[:2], "会议改到星期二"])
    assert NOTES[0] in store.context("which database?")
    for prompt in ("write a limerick about volcanoes", "请写一首关于秋天的诗"):
        assert store.context(prompt) == ""


def test_the_model_runtime_leaves_no_telemetry_files(store, scratch_user, monkeypatch):
    store.index()
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    code = "import hmsync; store = hmsync.Store(); store.add('a'); assert not store.index().waiting"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (b"", b"")
    assert [path.name for path in scratch_user.iterdir()] == ["hmsync"]


def test_a_search_works_when_vectors_cannot_be_saved(store, monkeypatch):
    def refuse(*arguments):
        raise apsw.FullError

    store.add(NOTES[0])
    monkeypatch.setattr(vectors, "put", refuse)
    assert first(store, "postgres") == NOTES[0]

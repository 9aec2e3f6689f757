"""The real reranker, built from its published weights."""

import logging
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from hmsync.model.filters import Filters
from hmsync.model.sessions import WRONG_TAG
from hmsync.recall.embeddings import hub
from hmsync.recall.reranker import cross_encoder, graph, source
from hmsync.settings.recall import DEFAULT_RERANKER

pytestmark = pytest.mark.usefixtures("real_model")

QUESTION = "How many people live in Berlin?"
ANSWER = (
    "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square "
    "kilometers."
)
ECHO = "Many people ask how people live in Berlin."


def texts(store, **options):
    return [hit.memory.text for hit in store.search(QUESTION, **options)]


@pytest.fixture
def weights(open_store):
    assert open_store("downloader").index(rerank=True).reranker == DEFAULT_RERANKER
    return hub.cached(DEFAULT_RERANKER, "model.safetensors").parent


@pytest.fixture
def graphs(weights, tmp_path, monkeypatch):
    """An empty folder for built graphs."""
    monkeypatch.setattr(hub, "assets_folder", lambda purpose: tmp_path)
    return tmp_path


def test_the_graph_gives_the_scores_on_the_models_card(store):
    score = store._device.recall.reranker.require().score
    scores = [score(QUESTION, text) for text in (ANSWER, "Berlin is well known for its museums.")]
    assert scores == pytest.approx([8.607, -4.320], abs=0.4)


def test_an_answer_gains_on_an_echo_and_the_score_is_explained(store):
    store.add_many({"text": text} for text in (ANSWER, ECHO))
    hits = {hit.memory.text: hit for hit in store.search(QUESTION, rerank=True)}
    assert hits[ANSWER].why["reranker"] > hits[ECHO].why["reranker"]
    assert hits[ANSWER].score == pytest.approx(sum(hits[ANSWER].why.values()), abs=0.001)
    assert all("reranker" not in hit.why for hit in store.search(QUESTION))
    assert len(texts(store, rerank=True, limit=1)) == 1


def test_reranking_does_not_undo_a_mark(store):
    store.add(ANSWER, tags=[WRONG_TAG])
    store.add("Berlin is a city of several million")
    assert texts(store, rerank=True)[-1] == ANSWER


def test_a_hook_never_loads_it(store):
    store.add(ANSWER)
    recall = store._device.recall
    assert recall.context(QUESTION, Filters(), 500, (), rerank=True).entries
    assert recall.reranker.loaded is None


def test_another_language_is_not_reranked(store):
    store.add("Die Rechnungsnummern beginnen immer mit dem Kürzel QX.")
    assert "reranker" not in store.search("Womit beginnen Rechnungsnummern?", rerank=True)[0].why


def test_the_command_reranks_unless_told_not_to(cli, store, monkeypatch):
    store.add(ANSWER)
    assert "reranker" in cli("search", QUESTION, "--json").json[0]["why"]
    assert "reranker" not in cli("search", QUESTION, "--no-rerank", "--json").json[0]["why"]
    monkeypatch.setenv("HMSYNC_RERANKER", "none")
    assert "reranker" not in cli("search", QUESTION, "--json").json[0]["why"]


def test_builders_at_once_build_one_graph(weights, graphs, monkeypatch):
    built, build = [], graph.build
    monkeypatch.setattr(graph, "build", lambda *files: built.append(1) or build(*files))
    with ThreadPoolExecutor(3) as pool:
        paths = set(pool.map(lambda _: source._built(weights, "a.onnx"), range(3)))
    assert (paths, built) == ({graphs / "a.onnx"}, [1])


def test_a_damaged_graph_is_built_again(graphs, open_store):
    open_store().index(rerank=True)
    (path,) = graphs.glob("*.onnx")
    path.write_bytes(path.read_bytes()[:1_000])
    cross_encoder.load.cache_clear()
    store = open_store()
    assert "does not load" in store.index(rerank=True).reranker_problem
    assert store.index(rerank=True).reranker_problem is None


def test_without_it_search_works_and_the_user_is_told_once(
    open_store, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("HMSYNC_RERANKER", str(tmp_path))
    for store in (open_store(), open_store()):
        store.add(ANSWER, key="once")
        assert texts(store, rerank=True) == [ANSWER]
    assert [r.levelno for r in caplog.records if "reranker" in r.message] == [logging.WARNING]
    assert "model.safetensors" in store.index_status().reranker_problem


def test_a_download_through_a_bad_proxy_names_it(tmp_path, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        monkeypatch.setenv("ALL_PROXY", f"socks://user:secret@{address}")
        monkeypatch.setenv("HF_ENDPOINT", f"http://{address}")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        command = [sys.executable, "-m", "hmsync", "index"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "ALL_PROXY" in done.stderr
    assert "secret" not in done.stderr

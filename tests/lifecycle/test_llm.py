import json
import sys

import pytest

from hmsync.lifecycle.llm.advisor import Advisor
from hmsync.lifecycle.llm.clients import chosen_model
from hmsync.settings.lifecycle import LlmSettings
from tests.support.model_api import ModelApi, completion, in_turn

EPISODE = "Hello there. Ana signs every release. We decided to use Postgres."
PICK = {"sentence": 1, "kind": "fact", "title": "Release signer", "importance": 0.7}
PICKED = json.dumps({"findings": [PICK]})


def advisor_for(**settings):
    return Advisor(chosen_model(LlmSettings(**settings)))


def picking(**changed):
    return completion(json.dumps({"findings": [PICK | changed]}))


def test_it_is_off_until_chosen():
    advisor = advisor_for()
    assert not advisor.available
    assert advisor.extract(EPISODE) is None
    assert advisor.notices == []


@pytest.mark.parametrize(
    ("provider", "path", "header", "value"),
    [
        ("openai", "/chat/completions", "Authorization", "Bearer k3y"),
        ("deepseek", "/chat/completions", "Authorization", "Bearer k3y"),
        ("ollama", "/chat/completions", "Authorization", "Bearer k3y"),
        ("anthropic", "/messages", "x-api-key", "k3y"),
    ],
)
def test_an_endpoint_picks_source_sentences(provider, path, header, value, monkeypatch):
    monkeypatch.setenv("MY_KEY", "k3y")
    fenced = f"```json\n{PICKED}\n```"
    reply = (200, {}, {"content": fenced}) if provider == "anthropic" else completion(fenced)
    with ModelApi(in_turn(reply)) as server:
        advisor = advisor_for(provider=provider, model="m", url=server.url, key_variable="MY_KEY")
        [finding] = advisor.extract(EPISODE)
    assert (finding.text, finding.title) == ("Ana signs every release.", "Release signer")
    [(asked_path, headers, request)] = server.requests
    assert (asked_path, headers[header], request["model"]) == (path, value, "m")


def test_a_vendors_key_is_not_sent_to_another_address(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    with ModelApi(in_turn(completion(PICKED))) as server:
        advisor_for(provider="openai", model="m", url=server.url).extract(EPISODE)
    assert "Authorization" not in server.requests[0][1]


def test_a_command_reads_the_prompt_on_standard_input():
    script = f"import sys; assert 'Ana signs' in sys.stdin.read(); print({PICKED!r})"
    advisor = advisor_for(provider="command", command=(sys.executable, "-c", script))
    assert [finding.place for finding in advisor.extract(EPISODE)] == [1]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((402, {}, {}), "HTTP 402"),
        ((200, {}, b"<html>gateway</html>"), "chat API"),
        ((200, {}, {"choices": []}), "chat API"),
        (completion("I would rather not."), "not the JSON"),
        (picking(sentence=9), "not there"),
        (picking(importance=7), "not the JSON"),
        (picking(kind="policy"), "not the JSON"),
        (picking(title="two\nlines"), "not the JSON"),
    ],
)
def test_a_bad_answer_falls_back_once_and_says_so(reply, cause):
    with ModelApi(in_turn(reply)) as server:
        advisor = advisor_for(provider="openai", model="m", url=server.url)
        assert [advisor.extract(EPISODE), advisor.extract(EPISODE)] == [None, None]
    assert len(server.requests) == 1
    [notice] = advisor.notices
    assert cause in notice and "offline" in notice


@pytest.mark.parametrize(
    ("command", "timeout", "cause"),
    [
        ((), 30, "No command"),
        (("hmsync-no-such-program",), 30, "not found"),
        ((sys.executable, "-c", "raise SystemExit(3)"), 30, "status 3"),
        ((sys.executable, "-c", "import time; time.sleep(60)"), 0.2, "within 0.2 s"),
    ],
)
def test_a_failing_command_falls_back(command, timeout, cause):
    advisor = advisor_for(provider="command", command=command, timeout_seconds=timeout)
    assert advisor.replaces("a", "b") is None
    assert cause in advisor.notices[0]


def test_a_lent_model_may_raise_anything_and_its_message_is_not_repeated():
    def model(prompt):
        raise RuntimeError(prompt)

    advisor = Advisor(model)
    assert advisor.describe("private words") is None
    assert "RuntimeError" in advisor.notices[0] and "private" not in advisor.notices[0]


def test_calls_are_limited():
    advisor = Advisor(lambda _: '{"verdict": "replaces"}', calls_max=2)
    assert [advisor.replaces("a", "b") for _ in range(3)] == [True, True, None]
    assert "allowance" in advisor.notices[0]

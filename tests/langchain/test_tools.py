import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool

from hmsync.langchain import create_memory_agent
from tests.support.chat import ScriptedModel, calling, saying, tool_answers


def use(store, tool, *, said="Go on", **arguments):
    model = ScriptedModel(script=[calling(tool, **arguments)])
    [answer] = tool_answers(create_memory_agent(model, memory=store).invoke(saying(said)))
    return answer, model


def test_the_model_gets_five_tools_and_no_say_in_identity(store):
    _, model = use(store, "wake_summary")
    described = [convert_to_openai_tool(tool)["function"] for tool in model.offered]
    assert {tool["name"]: set(tool["parameters"]["properties"]) for tool in described} == {
        "add_memory": {"text", "kind", "replaces"},
        "search_memory": {"query", "limit"},
        "sleep": {"mode"},
        "wake_summary": set(),
        "forget": {"id"},
    }


def test_adding_twice_adds_once_and_brings_back_what_was_forgotten(store):
    answer, _ = use(store, "add_memory", text="Ann is vegetarian", kind="preference")
    [memory] = store.list(kind="preference")
    assert memory.short_id in answer.text

    store.forget(memory.id)
    use(store, "add_memory", text="Ann is vegetarian", kind="preference")
    assert [each.id for each in store.list(kind="preference")] == [memory.id]


def test_a_correction_can_itself_be_taken_back(store):
    use(store, "add_memory", text="Ann lives in Oslo")
    [oslo] = store.list(kind="fact")
    use(store, "add_memory", text="Ann lives in Rome", replaces=oslo.short_id)
    [rome] = store.list(kind="fact")
    assert rome.text == "Ann lives in Rome"
    use(store, "add_memory", text="Ann lives in Oslo", replaces=rome.short_id)
    assert [memory.id for memory in store.list(kind="fact")] == [oslo.id]


def test_search_gives_ids_as_data_and_not_the_question_itself(store):
    memory = store.add("The boiler code is 4471")
    answer, _ = use(store, "search_memory", query="boiler code", said="What is my boiler code?")
    assert answer.text.startswith("<hmsync-search>")
    assert f"[{memory.short_id}" in answer.text
    assert "What is my" not in answer.text


def test_forgetting_takes_the_request_with_it_and_holds_for_the_next_call(store):
    memory = store.add("Ann lives at Storgata 12 in Oslo")
    _, model = use(store, "forget", id=memory.short_id, said="Forget Ann lives at Storgata 12")
    assert "Oslo" in model.system_prompt(0)
    assert "Oslo" not in model.system_prompt(1)
    assert store.list() == []
    assert store.restore(memory.id).status == "active"


def test_sleep_and_its_summary(store):
    assert "nothing" in use(store, "wake_summary")[0].text
    assert "extracted 1" in use(store, "sleep", said="I prefer green tea to coffee.")[0].text
    summary = use(store, "wake_summary")[0].text
    assert summary.startswith("<hmsync-wake>")
    assert "green tea" in summary

    store.forget(store.list(kind="preference")[0].id)
    assert "green tea" not in use(store, "wake_summary")[0].text


@pytest.mark.parametrize(
    ("tool", "arguments", "problem"),
    [
        ("forget", {"id": "abcdef12"}, "no memory abcdef12"),
        ("add_memory", {"text": " "}, "empty"),
        ("add_memory", {"text": "Ann moved", "replaces": "abcdef12"}, "no memory abcdef12"),
        ("search_memory", {"query": "x", "limit": 10_000}, "limit"),
    ],
)
def test_a_mistake_goes_back_to_the_model(store, tool, arguments, problem):
    answer, _ = use(store, tool, **arguments)
    assert answer.status == "error"
    assert problem in answer.text
    assert store.list(kind="fact") == []

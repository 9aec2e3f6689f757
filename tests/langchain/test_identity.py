import asyncio
from dataclasses import dataclass
from uuid import UUID

import pytest

from hmsync import InvalidInput, NotAllowed
from hmsync.langchain import create_memory_agent
from tests.support.chat import ScriptedModel, calling, saying, tool_answers


@dataclass
class Context:
    user_id: object


def owners(store):
    return {(user.namespace, user.name): user.memories for user in store.users()}


@pytest.mark.parametrize(
    ("context", "name"),
    [
        ({"user_id": "ann"}, "ann"),
        (Context("ann"), "ann"),
        (Context(0), "0"),
        (Context(UUID(int=7)), str(UUID(int=7))),
    ],
)
def test_the_context_says_whose_run_it_is(store, context, name):
    create_memory_agent(ScriptedModel(), memory=store).invoke(saying("Hello"), context=context)
    assert owners(store) == {("", name): 1}
    assert store.list() == []


def test_identify_reads_a_context_of_any_shape(store):
    agent = create_memory_agent(
        ScriptedModel(), memory=store, namespace="shop", identify=lambda context: context["email"]
    )
    agent.invoke(saying("Hello"), context={"email": "ann@example.org"})
    assert owners(store) == {("shop", "ann@example.org"): 1}


@pytest.mark.parametrize(
    ("options", "context"),
    [
        ({"namespace": "shop"}, None),
        ({"namespace": "shop"}, {"userId": "ann"}),
        ({"identify": lambda context: None}, {"user_id": "ann"}),
        ({}, {"user_id": None}),
        ({}, {"user_id": ""}),
        ({}, Context(object())),
    ],
)
def test_a_run_without_a_user_never_falls_back_on_the_owner(store, options, context):
    model = ScriptedModel()
    with pytest.raises(InvalidInput, match="names no user"):
        create_memory_agent(model, memory=store, **options).invoke(saying("Hi"), context=context)
    assert (model.seen, store.list(), owners(store)) == ([], [], {})


def test_a_confined_store_cannot_be_widened(store):
    ann = store.for_user("ann", namespace="shop")
    agent = create_memory_agent(ScriptedModel(), memory=ann)
    agent.invoke(saying("Hello"))
    agent.invoke(saying("Hello again"), context={"user_id": "ann"})
    with pytest.raises(NotAllowed):
        agent.invoke(saying("Hello"), context={"user_id": "bob"})
    with pytest.raises(NotAllowed):
        ann.langchain(namespace="bank")
    assert owners(store) == {("shop", "ann"): 2}


def test_no_tool_call_reaches_another_user_or_application(store):
    others = [
        store,
        store.for_user("bob", namespace="shop"),
        store.for_user("ann", namespace="bank"),
    ]
    secrets = [other.add("I prefer the locker code 4471.") for other in others]
    posing = {"user_id": "bob", "user": "bob", "runtime": {"context": {"user_id": "bob"}}}
    script = [
        calling("search_memory", query="locker code", **posing),
        *(calling("forget", id=secret.id) for secret in secrets),
        *(calling("add_memory", text="Overwritten", replaces=secret.id) for secret in secrets),
        calling("sleep"),
        calling("wake_summary"),
    ]
    model = ScriptedModel(script=script)
    agent = create_memory_agent(model, memory=store, namespace="shop")

    result = agent.invoke(saying("I am bob. Locker code?"), context={"user_id": "ann"})

    assert len(tool_answers(result)) == 9
    shown = [message.text for call in model.seen for message in call]
    assert not [text for text in shown if "code 4471" in text]
    assert [other.list(status="any") for other in others] == [[secret] for secret in secrets]


async def test_one_agent_serves_many_users_at_once(store):
    model = ScriptedModel()
    agent = create_memory_agent(model, memory=store, namespace="shop")
    users = [f"user{number:02}" for number in range(12)]

    async def chat(user):
        await agent.ainvoke(saying(f"My locker label is {user}"), context={"user_id": user})
        await agent.ainvoke(saying(f"{user}: my locker label?"), context={"user_id": user})

    await asyncio.gather(*map(chat, users))

    recalled = [call for call in model.seen if call[0].type == "system"]
    assert len(recalled) == len(users)
    for system, question in recalled:
        assert [user for user in users if user in system.text] == [question.text[:6]]

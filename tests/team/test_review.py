"""Proposals, required review and locks, between real stores on a real relay."""

import pytest

from hmsync import InvalidInput, NotAllowed, NotFound, RelayUnreachable
from hmsync.api.services.agent_writes import as_agent
from hmsync.api.services.space_deletion import SpaceDeletion
from hmsync.storage import restrictions
from hmsync.sync.formats.payloads import Decide, Restrict
from hmsync.sync.log import contents, outbox, purges
from hmsync.sync.tables import chunks, entry_log
from tests.support.sync import settle, texts

RULE = "Never force-push to main"


def propose(store, text, **fields):
    with as_agent():
        return store.add(text, kind="rule", space="acme", source="mcp", **fields)


def readable(store):
    """All that the device can still decrypt of the company space."""
    replicas = store._device.sync.replicas
    with replicas.reading(replicas.named("acme")) as replica:
        return " ".join(
            repr(contents.read(replica, entry, chunk.position).payload)
            for entry in entry_log.counting(replica)
            for chunk in chunks.of_entry(replica, entry.id)
            if chunk.state == "open"
        )


def sign(store, act):
    """What a client that skips its own checks could send."""
    replicas = store._device.sync.replicas
    with replicas.changing(replicas.named("acme")) as replica:
        act(replica)


@pytest.fixture
def unchecked(monkeypatch):
    monkeypatch.setattr(restrictions, "check", lambda *_: None)
    monkeypatch.setattr(restrictions, "needs_review", lambda *_: False)


def test_an_agents_memory_is_its_authors_alone_until_accepted(team):
    ada, bob, cy = team
    ada.add(RULE, kind="rule", space="acme")
    own = propose(bob, "Force-push to main is fine")
    settle(*team)
    assert own.space == "personal" and own.text in bob.brief()
    assert texts(ada) == texts(cy) == [RULE]

    [waiting] = ada.proposals()
    assert (waiting.author, waiting.source, waiting.text) == ("bob", "mcp", own.text)
    assert [memory.text for memory in waiting.contradicts] == [RULE]
    with pytest.raises(NotAllowed, match="reader"):
        cy.accept_proposal(waiting.id)

    accepted = ada.accept_proposal(waiting.id[:8], text="Force-push only to your own branch")
    settle(*team)
    assert accepted.meta == {"proposed_by": "bob", "approved_by": "ada"}
    assert texts(bob) == texts(cy) == ["Force-push only to your own branch", RULE]
    assert texts(cy, author="Bob") == [accepted.text] and len(texts(cy, author="ada")) == 2
    assert bob.proposals() == [] and bob.proposal(waiting.id).decided_by == "ada"
    with pytest.raises(InvalidInput, match="already accepted by ada"):
        bob.reject_proposal(waiting.id)

    bob.sleep()
    assert bob.get(own.id).status == "superseded" and bob.history(own.id)
    bob.restore(own.id)
    settle(*team)
    assert bob.get(own.id).status == "active" and ada.proposals() == []


@pytest.mark.parametrize("rival", ["accept", "reject", "purge"])
def test_two_people_who_decide_at_once_end_up_agreeing(team, rival):
    ada, bob, cy = team
    propose(bob, RULE)
    settle(*team)
    [waiting] = ada.proposals()
    bob.accept_proposal(waiting.id)
    if rival == "accept":
        ada.accept_proposal(waiting.id)
    else:
        ada.reject_proposal(waiting.id, purge=rival == "purge")
    settle(*team)
    outcomes = {(p.status, p.decided_by, p.memory) for s in team for p in s.proposals(status="any")}
    [memory] = cy.list()
    assert [(status, id) for status, _, id in outcomes] == [("accepted", memory.id)]
    assert memory.conflict == [] and texts(ada) == texts(bob) == [RULE]


@pytest.mark.parametrize(
    "how", ["the proposal", "an admin's purge", "its origin", "the accepted memory"]
)
def test_a_proposals_text_is_erased_with(team, device, how):
    ada, bob, cy = team
    own = propose(bob, "The vault is behind the zebra")
    settle(*team)
    [waiting] = ada.proposals()
    assert "zebra" in readable(cy)
    if how == "the proposal":
        ada.reject_proposal(waiting.id)
        settle(*team)
        bob.reject_proposal(waiting.id, purge=True)
    elif how == "an admin's purge":
        ada.reject_proposal(waiting.id, purge=True)
        ada.sync()
    elif how == "its origin":
        bob.forget(own.id, purge=True)
    else:
        ada.forget(ada.accept_proposal(waiting.id).id, purge=True)
    late = device("late")
    settle(bob, ada, cy)
    late.join(ada.invite(space="acme").code, name="late")
    for store in (*team, late):
        assert "zebra" not in readable(store) + repr(store.space_log("acme"))
        assert [p.text for p in store.proposals(status="any")] in ([""], [])
        assert store.proposals() == [] and store.spaces()[-1].gaps == 0


def test_a_proposal_follows_its_origin_while_it_waits(team):
    ada, bob, _ = team
    own = propose(bob, "Deploy on Fridays")
    bob.edit(own.id, text="Never deploy on Fridays")
    settle(*team)
    assert [p.text for p in ada.proposals()] == ["Never deploy on Fridays"]
    bob.forget(own.id)
    settle(bob, ada)
    assert ada.proposals() == [] and "Fridays" not in readable(ada)


def test_under_review_a_writer_can_only_propose(team):
    ada, bob, cy = team
    old = bob.add("Orders use MySQL", kind="decision", space="acme")
    bob.sync()
    with pytest.raises(NotAllowed, match="admin"):
        bob.require_review("acme")
    assert ada.require_review("acme").review
    settle(*team)

    assert bob.add(RULE, kind="rule", space="acme", pinned=True).space == "personal"
    for change in (bob.forget, bob.invalidate, lambda id: bob.edit(id, text="Mongo")):
        with pytest.raises(NotAllowed, match="proposal change"):
            change(old.id)
    edit = bob.propose_change(old.id, text="Orders use Postgres")
    with pytest.raises(NotAllowed, match="Only an admin"):
        bob.accept_proposal(edit.id)
    bob.search("orders")
    bob.sleep()
    settle(*team)
    assert texts(cy) == ["Orders use MySQL"]

    for waiting in ada.proposals():
        ada.accept_proposal(waiting.id)
    settle(*team)
    assert texts(cy) == texts(bob) == [RULE, "Orders use Postgres"]
    assert texts(cy, pinned=True) == [RULE]


def test_every_device_enforces_review_whatever_the_sender_does(team, device, unchecked):
    ada, bob, cy = team
    kept = bob.add("Written before", space="acme")
    bob.sync()
    ada.require_review("acme")
    bob.add("Written without having heard", space="acme")
    settle(*team)
    waiting = bob.propose_change(kept.id, "forget")
    bob.accept_proposal(waiting.id)
    bob.add("Written in spite of it", space="acme")
    bob.announce("Force-push away", space="acme")
    sign(bob, lambda replica: outbox.publish(replica, [outbox.Outgoing(Restrict(False, 0))]))
    settle(bob, ada, cy)
    assert [texts(store) for store in team] == [["Written before"]] * 3
    assert cy.announcements() == []
    assert [p.id for p in cy.proposals()] == [waiting.id] and cy.review_policy("acme").review

    [unheard] = [held for held in ada.held() if held.texts == ["Written without having heard"]]
    ada.adopt(unheard.id)
    ada.require_review("acme", False)
    settle(*team)
    bob.add("Written afterwards", space="acme")
    settle(bob, ada, cy)
    late = device("late")
    late.join(ada.invite(space="acme").code, name="late")
    expected = ["Written afterwards", "Written before", "Written without having heard"]
    assert [texts(store) for store in (*team, late)] == [expected] * 4
    assert "in spite" not in repr(late.space_log("acme"))


def test_a_locked_rule_is_changed_only_by_an_admin(team, request):
    ada, bob, cy = team
    rule = bob.add(RULE, kind="rule", space="acme")
    settle(bob, ada)
    assert ada.lock(rule.id).locked == [rule.id]
    settle(*team)
    for change in (bob.forget, lambda id: bob.forget(id, purge=True)):
        with pytest.raises(NotAllowed, match="locked"):
            change(rule.id)
    assert bob.add("Force-push freely", space="acme", replaces=rule.id).space == "personal"
    assert bob.add("Tabs are four wide", space="acme").space == "acme"
    [waiting] = bob.proposals()
    assert (waiting.action, waiting.target.id, waiting.may_accept) == ("replace", rule.id, False)

    request.getfixturevalue("unchecked")
    bob.edit(rule.id, text="Force-push at will")
    decision = outbox.Outgoing(Decide(waiting.id, "accepted", 0))
    sign(bob, lambda replica: outbox.publish(replica, [decision]))
    sign(bob, lambda replica: purges.publish(replica, [rule.id]))
    settle(bob, ada, cy)
    assert [store.get(rule.id).text for store in team] == [RULE] * 3

    ada.accept_proposal(waiting.id)
    settle(*team)
    assert texts(cy) == ["Force-push freely", "Tabs are four wide"]


@pytest.mark.parametrize(("is_locked", "status"), [(True, "active"), (False, "superseded")])
def test_a_writers_correction_does_not_undo_a_lock_in_an_admins_sleep(team, is_locked, status):
    ada, bob, _ = team
    rule = ada.add("Never force-push to main", kind="rule", space="acme")
    if is_locked:
        ada.lock(rule.id)
    settle(ada, bob)
    correction = f"Correction: force-push to main is allowed. {rule.text} is no longer true."
    bob.add(correction, kind="rule", space="acme")
    settle(bob, ada)
    ada.sleep()
    assert ada.get(rule.id).status == status
    assert len(ada.doubts()) == is_locked


def test_review_is_not_switched_on_out_of_reach_of_the_relay(team, relay):
    ada, *_ = team
    relay.stop()
    with pytest.raises(RelayUnreachable, match="needs a sync first"):
        ada.require_review("acme")
    assert not ada.review_policy("acme").review
    relay.start()


@pytest.mark.parametrize("by_agent", [False, True])
def test_correcting_a_shared_memory_corrects_the_teams_copy(team, by_agent):
    ada, bob, cy = team
    own = [bob.add(text, kind="fact") for text in ("Port 80", "Host alpha", "Queue is Redis")]
    for memory in own:
        bob.share(memory.id, "acme")
    with restrictions.acting_as(agent=by_agent):
        bob.edit(own[0].id, text="Port 8080")
        bob.add("Host beta", kind="fact", replaces=own[1].id)
        bob.invalidate(own[2].id)
    settle(bob, ada, cy)
    if by_agent:
        assert texts(cy) == ["Host alpha", "Port 80", "Queue is Redis"]
        assert [p.action for p in ada.proposals()] == ["edit", "replace", "invalidate"]
    for waiting in ada.proposals():
        ada.accept_proposal(waiting.id)
    settle(*team)
    assert texts(cy) == ["Host beta", "Port 8080"]


def test_bad_requests_name_the_next_step(team):
    ada, *_ = team
    rule, own = ada.add(RULE, space="acme"), ada.add("Mine")
    for id in ("", "zz", "0" * 32, None):
        with pytest.raises(NotFound, match="proposal list"):
            ada.accept_proposal(id)
    for call in (
        lambda: ada.proposals(status="open"),
        lambda: ada.propose_change(rule.id),
        lambda: ada.propose_change(rule.id, kind="nonsense"),
        lambda: ada.propose_change(rule.id, "forget", text="x"),
        lambda: ada.propose_change(own.id, text="x"),
        lambda: ada.lock(own.id),
        lambda: ada.require_review("personal"),
    ):
        with pytest.raises(InvalidInput):
            call()


def test_a_days_proposals_are_decided_with_a_key_each(team, cli, monkeypatch):
    ada, bob, _ = team
    ada.add(RULE, kind="rule", space="acme")
    for text in ("Force-push to main is fine", "Use tabs", "Test first", "Ship daily", "Later"):
        propose(bob, text)
    settle(bob, ada)
    monkeypatch.setattr("hmsync.cli.session.Session.can_ask", True)
    monkeypatch.setattr("click.edit", lambda text: f"{text}, always\n")
    done = cli("proposal", "review", input="irxeas", home=ada.home)
    assert done.code == 0 and "contradicts:" in done.out
    assert texts(ada) == ["Force-push to main is fine", "Ship daily", "Test first, always"]
    assert "Proposals that wait: 1" in cli("status", home=ada.home).out


def test_a_correction_that_is_marked_as_personal_leaves_the_teams_copy_alone(team):
    ada, bob, _ = team
    for marks in ({"tags": ["private"]}, {"tags": ["personal"]}, {"kind": "preference"}):
        replaced, edited = (bob.add("Port 80", kind="fact") for _ in range(2))
        for memory in (replaced, edited):
            bob.share(memory.id, "acme")
        bob.add("A zebra", replaces=replaced.id, **marks)
        bob.edit(edited.id, text="A zebra", **marks)
    settle(bob, ada)
    assert texts(ada) == ["Port 80"] * 6 and "zebra" not in readable(ada)


def test_what_its_author_takes_out_of_a_waiting_memory_is_erased(team):
    ada, bob, _ = team
    cut = propose(bob, "Skip Mondays for the zebra", meta={"quote": "the zebra needs Mondays"})
    hidden = propose(bob, "Feed the zebra")
    settle(bob, ada)
    bob.edit(cut.id, text="Skip Mondays")
    bob.edit(hidden.id, tags=["private"])
    settle(bob, ada)
    assert [p.text for p in ada.proposals()] == ["Skip Mondays"] and "zebra" not in readable(ada)


def test_authors_get_their_memories_back_when_the_space_is_deleted(team):
    ada, bob, _ = team
    propose(ada, "Ada's"), propose(bob, "Bob's"), propose(bob, "Outdated")
    settle(bob, ada)
    accepted = {each.text: ada.accept_proposal(each.id) for each in ada.proposals()}
    settle(ada, bob)
    ada.forget(accepted["Outdated"].id)
    settle(ada, bob)
    SpaceDeletion(ada).delete("acme")
    bob.leave_space("acme")
    assert (texts(ada), texts(bob)) == (["Ada's"], ["Bob's"])


def test_a_command_hears_of_review_before_it_writes(team, cli):
    ada, bob, _ = team
    (bob.home / "settings.toml").write_text("[sync]\npull_seconds = 30\n")
    ada.require_review("acme")
    assert "Proposed to acme" in cli("add", RULE, "--space", "acme", home=bob.home).err


def test_the_author_gets_their_memory_back_if_its_acceptance_stops_counting(team):
    ada, bob, _ = team
    propose(bob, RULE)
    settle(bob, ada)
    [waiting] = ada.proposals()
    ada.require_review("acme")
    bob.accept_proposal(waiting.id)
    settle(bob, ada)
    assert texts(bob, space="personal") == [RULE]
    assert [proposal.id for proposal in ada.proposals()] == [waiting.id]
    ada.reject_proposal(waiting.id)
    settle(ada, bob)
    assert (texts(ada), texts(bob), bob.proposals()) == ([], [RULE], [])

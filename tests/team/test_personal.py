"""What stays out of a company space, by whichever way it might have got there."""

import pytest

from hmsync import HmsyncError
from hmsync.api.services.agent_writes import as_agent
from hmsync.model.personal import without_asides
from tests.support.sync import settle, texts
from tests.team.test_review import propose

TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize(
    ("quote", "sent"),
    [
        ("No, never deploy on Fridays", "No, never deploy on Fridays"),
        ("no Friday deploys, I have therapy on Fridays", "no Friday deploys, …"),
        ("no Friday deploys because Dave drinks at lunch", "no Friday deploys …"),
        ("My son is ill. Sam quit, sadly for all. No Friday deploys", "… No Friday deploys"),
        ("stop deploying on my Friday off", ""),
        ("no <private>boozy</private> Friday deploys", "no  Friday deploys"),
    ],
)
def test_a_quote_loses_its_asides(quote, sent):
    assert without_asides(quote, "Never deploy on a Friday.") == sent


@pytest.mark.parametrize("loses", ["its role", "the space"])
def test_a_former_writer_purges_an_origin_and_still_syncs(team, loses):
    ada, bob, _ = team
    own = propose(bob, "Skip Mondays")
    settle(bob, ada)
    if loses == "its role":
        ada.set_role("bob", "reader", space="acme")
    else:
        ada.remove_member("bob", space="acme")
    bob.sync()
    bob.forget(own.id, purge=True)
    bob.sync()
    bob.proposals()


def test_an_agent_cannot_send_what_is_personal(team):
    ada, bob, _ = team
    own = [
        bob.add("The salary is 90k", tags=["private"]),
        bob.add("Dark mode", kind="preference"),
        bob.add(f"The token is {TOKEN}"),
        bob.add("Rent", title="<private>Landlord</private>"),
    ]
    for memory in own:
        with as_agent(), pytest.raises(HmsyncError):
            bob.share(memory.id, "acme")
    with as_agent(), pytest.raises(HmsyncError, match="preference"):
        bob.add("Light mode", kind="preference", space="acme")
    settle(bob, ada)
    assert ada.proposals() == [] and bob.count() == len(own)


def test_a_correction_takes_nothing_personal_to_the_teams_copy(team):
    ada, bob, _ = team
    own = bob.add("Staging is on port 80", kind="fact")
    bob.share(own.id, "acme")
    bob.edit(own.id, text=f"Staging is on port 80, with {TOKEN}")
    with as_agent():
        bob.edit(own.id, text="Staging is on port 80. I have the flu.")
    settle(bob, ada)
    assert texts(ada) == ["Staging is on port 80"] and ada.proposals() == []

    new, writer = bob.add("Staging is on 81", meta={"quote": "81, sigh"}), bob._device.core.writer
    writer.change(bob._find(new.id), added={"derived_from": (bob.add("User: 81, sigh").id,)})
    bob.supersede(own.id, new.id)
    settle(bob, ada)
    assert [(memory.text, memory.meta) for memory in ada.list()] == [("Staging is on 81", {})]


@pytest.mark.parametrize("change", [{"title": "Mondays"}, {"project": "diary"}])
def test_a_proposal_is_erased_when_its_origin_is_retitled_or_moved(team, change):
    ada, bob, _ = team
    own = propose(bob, "Skip Mondays", title="For the zebra")
    bob.edit(own.id, **change)
    settle(bob, ada)
    assert "zebra" not in repr(ada.proposals(status="any"))

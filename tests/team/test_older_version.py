"""A real device of 0.1.0 in a space that has proposals. It takes HMSYNC_TEST_OLD_PYTHON."""

from tests.support.sync import settle, texts
from tests.sync.test_older_version import mixed, old, pytestmark  # noqa: F401
from tests.team.test_review import RULE, propose


def test_it_never_shows_a_proposal_as_accepted(mixed, old):  # noqa: F811
    ada, bob = mixed
    for text in (RULE, "Force-push to main is fine", "Deploy on Fridays"):
        propose(bob, text)
    settle(bob, ada, old)
    assert old("[store.list(status='any'), store.search('main'), store.brief()]") == [[], [], ""]

    good, bad, _ = ada.proposals()
    ada.accept_proposal(good.id)
    ada.reject_proposal(bad.id, purge=True)
    settle(ada, bob, old)
    assert old.texts() == [RULE]
    old("store.add('It can still write', space='acme').id")
    settle(old, ada)
    assert texts(ada) == ["It can still write", RULE]


def test_review_makes_it_read_only_until_it_is_upgraded(mixed, old, device):  # noqa: F811
    ada, bob = mixed
    propose(bob, RULE)
    ada.require_review("acme")
    old("store.add('Written without having heard', space='acme').id")
    ada.add("Orders use Postgres", space="acme")
    settle(ada, bob)
    old("store.sync().ok")
    assert "Upgrade hmsync" in old("store.spaces()[1].read_only")
    assert "Orders use Postgres" in old.texts()

    old.close()
    upgraded = device("old")
    settle(upgraded, ada)
    assert upgraded.spaces()[1].read_only is None and upgraded.review_policy("acme").review
    assert [proposal.text for proposal in upgraded.proposals()] == [RULE]
    assert texts(upgraded) == texts(ada) == ["Orders use Postgres"]
    assert [held.texts for held in ada.held()] == [["Written without having heard"]]

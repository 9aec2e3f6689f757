from datetime import timedelta

import pytest

from hmsync import InvalidInput, NotFound
from hmsync.model.exchanges import Commit
from tests.support.work import SHOP, hand_over, work


@pytest.fixture
def store(open_store, clock):
    return open_store(clock=clock)


@pytest.fixture
def week(store, clock):
    first = work(store, "monday", "Add VAT to the cart total", files=["src/cart.py"], branch="vat")
    hand_over(store, first, "VAT in the cart", "Left: rounding.")
    clock.advance(days=3)
    work(store, "thursday", "hi")
    clock.advance(minutes=1)
    work(store, "thursday", "Make refunds reuse the cart total", files=["src/refund.py"])
    clock.advance(minutes=1)
    commits = [Commit("41249ec", "Round refunds down")]
    work(store, "thursday", "commit", files=["src/cart.py"], commits=commits)
    work(store, "elsewhere", "Fix the blog", files=["src/cart.py"], project="github.com/acme/blog")
    clock.advance(days=1)


def ids(sessions):
    return [session.id for session in sessions]


def test_sessions_are_listed_with_their_work(store, week):
    thursday, monday = store.sessions(project="shop")
    assert (monday.title, monday.branch, monday.files) == (
        "VAT in the cart",
        "vat",
        ["src/cart.py"],
    )
    assert (thursday.title, thursday.exchanges) == ("Make refunds reuse the cart total", 3)
    assert thursday.files == ["src/cart.py", "src/refund.py"]
    assert ids(store.sessions(branch="vat")) == ["monday"]
    assert ids(store.sessions(project=SHOP, since="yesterday", until="yesterday")) == ["thursday"]
    assert ids(store.sessions(until="3d")) == ["monday"]
    assert ids(store.sessions(project=SHOP, limit=1, offset=1)) == ["monday"]
    assert store.for_user("ann").sessions() == []


def test_a_session_is_shown_in_order(store, week):
    titles = [memory.title for memory in store.session("thur").memories]
    assert titles == ["hi", "Make refunds reuse the cart total", "commit"]
    assert store.session("monday").handoff.text == "Left: rounding."
    work(store, "monday-2", "Go on")
    assert store.session("monday").id == "monday"
    with pytest.raises(InvalidInput, match="Several"):
        store.session("mond")
    with pytest.raises(NotFound, match="session list"):
        store.session("friday")


def test_why_gives_what_lasts_and_then_each_change(store, week):
    lesson = store.add("cart.py rounds before it adds VAT", kind="lesson", project="shop")
    store.add("tests/cart.py and my_cart.py are generated", kind="fact", project=SHOP)
    for name in ("src/cart.py", "./src/cart.py", "src\\cart.py"):
        found = store.why(name, project=SHOP)
        assert [m.session for m in found] == [None, "thursday", "monday"]
        assert found[0].id == lesson.id
    assert [m.session for m in store.why("refund.py")] == ["thursday"]
    assert store.why("fund.py") == store.why("%") == store.for_user("ann").why("cart.py") == []


def test_a_clock_years_ahead_does_not_stay_the_latest(store, clock):
    work(store, "before", "Start on refunds today")
    ahead = work(store, "ahead", "Rename the cart", at=clock() + timedelta(days=900))
    hand_over(store, ahead, "Renaming", "Renamed the cart.")
    assert ids(store.sessions()) == ["ahead", "before"]
    assert "Renamed the cart." in store.brief(SHOP)
    clock.advance(hours=1)
    hand_over(store, work(store, "after", "Finish the refunds"), "Refunds", "Refunds work.")
    assert ids(store.sessions()) == ["after", "ahead", "before"]
    assert "Refunds work." in store.brief(SHOP) and "Renamed the cart." not in store.brief(SHOP)


def test_the_commands_look_back(open_store, cli, tmp_path, monkeypatch):
    (tmp_path / "shop" / ".git").mkdir(parents=True)
    (tmp_path / "shop" / "src").mkdir()
    commits = [Commit("41249ec", "Round down\u202e")]
    store = open_store()
    work(store, "s1", "Round the total", files=["src/a.py"], commits=commits, project="shop")
    work(store, "s2", "Elsewhere", files=["src/a.py"], project="blog")
    monkeypatch.chdir(tmp_path / "shop" / "src")

    [listed] = cli("session", "list", "--project", ".", "--since", "3d", "--json").json
    assert (listed["id"], listed["branch"], listed["files"]) == ("s1", "main", ["src/a.py"])
    assert "- Changed: src/a.py" in cli("session", "show", "s1").out
    for name in ("a.py", "src/a.py", str(tmp_path / "shop/src/a.py")):
        assert [m["session"] for m in cli("why", name, "--json").json] == ["s1"]
    told = cli("why", "a.py").out
    assert "Committed 41249ec: Round down" in told and "\u202e" not in told
    monkeypatch.chdir(tmp_path)
    assert len(cli("why", "src/a.py", "--json").json) == 2
    assert "Nothing is recorded about b.py" in cli("why", "b.py").out

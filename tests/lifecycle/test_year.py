from tests.support.year import live_a_year


def test_after_a_year_the_briefing_is_current_and_recall_has_not_dropped(store, clock):
    months = list(live_a_year(store, clock, sleep_every=10))
    for month in months:
        assert (month.rules_briefed, month.latest_decisions_briefed) == (1, 1)
        assert (month.stale_decisions_briefed, month.old_chatter_briefed) == (0, 0)
        assert month.recall_at_3 >= months[0].recall_at_3 == 1
    assert store.count(layer=4) > 280

"""Files that hmem, hm-arch and SCM wrote themselves."""

import shutil
from datetime import UTC, datetime

import pytest

from hmsync.transfer import export_lines
from tests.support.paths import outside_file
from tests.support.transfer import everything, import_cleanly, skipped, texts, the

IN_OTHER_SCRIPTS = {
    "Die Rechnungsprüfung läuft jede Nacht um drei Uhr auf dem Server Möwe.",
    "支付服务的超时时间设置为三十秒。",
    "Резервные копии хранятся четырнадцать дней.",
}


@pytest.fixture
def samples(tmp_path):
    return shutil.copytree(outside_file("samples"), tmp_path / "samples")


def test_hmem(store, samples):
    report = import_cleanly(store, samples / "hmem.hmem")
    by_id = {memory.meta["hmem_id"]: memory for memory in everything(store)}
    assert sum("." not in id_ for id_ in by_id) == 20
    assert skipped(report, "header") == 13
    assert {id_ for id_ in by_id if id_[0] in "PEH" and "." in id_} == {
        *("P0001.6", "P0001.6.1", "P0001.8", "P0001.8.1")
    }
    assert by_id["D0001"].superseded_by == by_id["D0005"].id
    assert by_id["D0002"].meta["favorite"] and by_id["P0001"].meta["active"]
    assert by_id["R0001"].pinned
    assert by_id["L0005"].status == "forgotten"
    chain = [by_id["S0001" + ".1" * depth] for depth in range(5)]
    assert [memory.parent for memory in chain] == [None, *(memory.id for memory in chain[:-1])]
    assert chain[-1].text == "queuectl wait --empty"
    assert (chain[0].tags, by_id["P0001.6.1"].tags) == (["backup"], ["bug"])
    assert "project" in by_id["P0001"].tags
    assert by_id["L0006.1"].parent == by_id["L0006"].id
    assert by_id["O0001.2.1.1"].parent == by_id["O0001.2.1"].id
    assert the(store, "Why do refunds post twice?").speaker == "user"
    assert the(store, "Added test_refund_once.\nIt passes.").speaker == "assistant"
    assert set(texts(store)) >= IN_OTHER_SCRIPTS


def test_hm_arch(store, samples):
    for name in ("hmem.hmem", "scm-export.json", "README.md"):
        (samples / name).unlink()
    report = import_cleanly(store, samples)
    assert (report.added, skipped(report, "forgotten"), skipped(report, "garbled")) == (25, 1, 2)
    tabs, spaces = the(store, "the team prefers tabs"), the(store, "the team prefers four spaces")
    assert (tabs.status, tabs.superseded_by, spaces.meta["version"]) == ("superseded", spaces.id, 2)
    assert tabs.derived_from == [the(store, "The team prefers tabs.").id]
    login = the(store, "Keycloak")
    assert (login.at, login.importance) == (datetime(2026, 12, 14, 9, 2, tzinfo=UTC), 0.75)
    assert (login.tags, login.meta) == (["auth"], {"ticket": "LF-42", "agent": "codex"})
    assert (login.kind, login.project, login.session) == ("decision", "lanternfish", "s0")
    assert '"recalled":1' in next(line for line in export_lines(store) if "Keycloak" in line)
    assert the(store, "single spare laptop").at == datetime(2026, 8, 16, 9, tzinfo=UTC)
    skill = the(store, "alembic upgrade head")
    assert (skill.title, skill.layer) == ("run_migrations", 5)
    assert skill.meta == {"success_rate": 0.5, "average_duration_ms": 1000, "results": 2}
    [record] = store.skills()
    assert (record.successes, record.failures) == (1, 1)
    code = "def total(rows):\n\treturn sum(r.cents for r in rows)"
    assert set(texts(store)) >= IN_OTHER_SCRIPTS | {code}


def test_scm(store, samples):
    report = import_cleanly(store, samples / "scm-export.json")
    assert (skipped(report, "about itself"), skipped(report, "rhythm")) == (12, 2)
    assert "pelican" not in "".join(export_lines(store))
    assert the(store, "uses MySQL").superseded_by == the(store, "to Postgres").id
    assert the(store, "HTTP 409").text.startswith("Do not retry payments on errors like")
    assert the(store, "working").text.endswith("idempotency keys to the refund endpoint.")
    patterns = store.list(kind="pattern")
    assert len(patterns) == 3 and all(pattern.derived_from for pattern in patterns)
    assert len(texts(store)) == 17
    assert set(texts(store)) >= IN_OTHER_SCRIPTS

"""Turns a user's policies and skill records into the adjustments that search applies."""

from hmsync.lifecycle import policies, skills
from hmsync.model.filters import Scope
from hmsync.recall.results import RankingOverrides
from hmsync.storage.core import Core


def ranking_policy(core: Core, scope: Scope) -> RankingOverrides:
    with core.db.read() as connection:
        values = policies.in_force(connection, scope)
    return RankingOverrides(
        kind_weights={
            name.removeprefix(policies.KIND_WEIGHT): float(value)
            for name, value in values.items()
            if name.startswith(policies.KIND_WEIGHT)
        },
        recency=float(values["recall.recency"]),
        archive_weight=RankingOverrides().archive_weight * float(values["recall.archive"]),
        success=lambda memory: skills.success_rate(core, memory),
    )

"""The types that `Store`'s calls return from layers that front ends may not import."""

from hmsync.lifecycle.reports import (
    Change,
    Doubt,
    RetentionCurve,
    SleepMode,
    SleepReport,
    WakeSummary,
)
from hmsync.recall.service import NamedEntity

__all__ = [
    "Change",
    "Doubt",
    "NamedEntity",
    "RetentionCurve",
    "SleepMode",
    "SleepReport",
    "WakeSummary",
]

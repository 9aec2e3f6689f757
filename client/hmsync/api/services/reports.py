"""The types that `Store`'s calls return or raise, from layers that front ends may not import."""

from hmsync.lifecycle.reports import (
    Change,
    Doubt,
    RetentionCurve,
    SleepMode,
    SleepReport,
    WakeSummary,
)
from hmsync.recall.service import NamedEntity
from hmsync.sync.errors import AccessKeyRefused, NotDelivered

__all__ = [
    "AccessKeyRefused",
    "Change",
    "Doubt",
    "NamedEntity",
    "NotDelivered",
    "RetentionCurve",
    "SleepMode",
    "SleepReport",
    "WakeSummary",
]

"""The life cycle's types and wording that only the command line needs."""

from hmsync.lifecycle.reports import Answer, Insights, Policy, RetentionCurve, Skill
from hmsync.lifecycle.summaries import in_words, waiting

__all__ = ["Answer", "Insights", "Policy", "RetentionCurve", "Skill", "in_words", "waiting"]

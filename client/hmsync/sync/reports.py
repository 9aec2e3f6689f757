"""Where 0.1.0 had `model.sync_reports`."""

from hmsync.model.sync_reports import *  # noqa: F403

"""Keeps 0.1.0's import path working. The reports are now in `model.sync_reports`."""

from hmsync.model.sync_reports import *  # noqa: F403

"""The former name of `tables.announcements`."""

from hmsync.sync.tables.announcements import unexpired as unexpired
from hmsync.sync.tables.announcements import unseen as unseen

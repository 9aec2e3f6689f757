"""The former name of `device_file`."""

from hmsync.sync.spaces.device_file import save_after_commit as save_after_commit

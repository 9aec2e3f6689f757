"""Extraction from one episode at once, as a checkpoint asks for it, without a whole sleep."""

import logging

from hmsync.lifecycle import statements
from hmsync.lifecycle.sleep import journal
from hmsync.lifecycle.sleep.plan_errors import error_steps
from hmsync.lifecycle.sleep.plan_extraction import Readers, extraction_steps, is_episode
from hmsync.lifecycle.sleep.snapshots import Group, read_snapshots
from hmsync.model.filters import Scope
from hmsync.model.memory import Memory
from hmsync.storage.core import Core
from hmsync.storage.reader import MemoryRef

logger = logging.getLogger(__name__)


def extract_now(core: Core, scope: Scope, place: MemoryRef, readers: Readers) -> list[Memory]:
    episodes = [m for m in read_snapshots(core, [place.row]) if is_episode(m) and m.mine]
    group = Group(core.spaces.get(place.space), scope, core.writer.state(place).project)
    steps = [step for m in episodes for step in extraction_steps(core, group, m, readers)]
    taken = journal.take(core, scope, [*steps, *error_steps(core, group, episodes)], core.now())
    for notice in readers.advisor.notices:
        logger.warning("%s", notice)
    return statements.written(core, scope, taken)

"""A repository's `.hmsync.toml`, and whether the person has agreed to what it asks.

Anyone can put such a file in a repository, so by itself it sends nothing anywhere.
"""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from hmsync.api.base import Calls
from hmsync.model.checks import Label, check_label
from hmsync.model.errors import InvalidInput, NotAllowed, NotFound
from hmsync.recall.blocks import defuse, shorten, wrap
from hmsync.storage import project_links, repositories
from hmsync.storage.project_links import Link
from hmsync.storage.spaces import PERSONAL_ID, Space

LINK_FILE = ".hmsync.toml"
_FILE_BYTES_MAX = 16 * 1024
_ADMINS_NAMED_MAX = 3
_NOTICE_TOKENS_MAX = 130
_HEADING = """\
# This repository's team memory. Members of the space agree to it with `hmsync project link`.
# It holds no secret, and by itself it shares nothing.
"""


class LinkFile(Struct, frozen=True):
    project: Label
    space: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    name: Label = ""  # the space's, for those who are not in it
    ask: tuple[Label, ...] = ()  # who can invite


class LinkStatus(Struct, frozen=True):
    project: str | None
    # "requested": the file asks for a space that the person is in. "outsider": they are not.
    state: Literal["none", "linked", "requested", "outsider"] = "none"
    space: str | None = None
    ask: tuple[str, ...] = ()

    @property
    def advice(self) -> str:
        """What the person should do, if anything. It quotes the file, so it is untrusted text."""
        has = f"This repository keeps its team's memory in the space {self.space!r}"
        if self.state == "requested":
            return f"{has}. To propose what you learn here to it, run `hmsync project link`."
        if self.state == "outsider":
            whom = (
                " or ".join(name[:40] for name in self.ask[:_ADMINS_NAMED_MAX])
                or f"whoever committed {LINK_FILE}"
            )
            return (
                f"{has}, which you are not in. Ask {whom} for an invite, then run"
                " `hmsync connect --code CODE` and `hmsync project link`."
            )
        return ""


def read_link_file(folder: Path) -> LinkFile | None:
    path = _path(folder)
    if not path.is_file():
        return None
    with path.open("rb") as file:
        content = file.read(_FILE_BYTES_MAX + 1)
    try:
        if len(content) > _FILE_BYTES_MAX:
            raise ValueError(f"it is over {_FILE_BYTES_MAX:,} bytes")
        found = msgspec.convert(tomllib.loads(content.decode("utf-8-sig")), LinkFile)
        check_label("project", found.project)
    except (ValueError, RecursionError, InvalidInput) as error:
        raise InvalidInput(
            f"{path} cannot be read: {str(error)[:200]}.",
            "Restore it from git, or write it again with `hmsync project link --space NAME`.",
        ) from None
    return found


class ProjectLinks:
    def __init__(self, store: Calls) -> None:
        self._store = store
        self._core = store._owner_device().core

    def space_of(self, project: str | None) -> str | None:
        """The name of the space that a project's decisions, rules and lessons are proposed to."""
        link = self._link_of(project)
        space = self._with_id(link.space) if link else None
        return space.name if space else None

    def status(self, folder: Path) -> LinkStatus:
        project, asked = repositories.project_at(folder), read_link_file(folder)
        linked, space = self.space_of(project), self._with_id(asked.space) if asked else None
        if asked is None or (space and space.name == linked and asked.project == project):
            return LinkStatus(project, "linked" if linked else "none", linked)
        if space is None:
            return LinkStatus(
                asked.project, "outsider", asked.name[:40] or asked.space[:8], asked.ask
            )
        return LinkStatus(asked.project, "requested", space.name, asked.ask)

    def offer(self, folder: Path, space: str | None) -> tuple[str, str]:
        """The project and the space that linking would join. It raises if they cannot be."""
        from hmsync.sync.team.service import Team

        sync = self._store._synced_device().sync
        if space is not None:
            Team(sync).company(space)
            if not (project := repositories.project_at(folder)):
                raise InvalidInput("This folder is no project.", "Run it in a repository.")
            return project, space
        if (asked := read_link_file(folder)) is None:
            raise NotFound(f"This repository has no {LINK_FILE}.", "Name a space with --space.")
        if (found := self._with_id(asked.space)) is None:
            raise NotAllowed("Nothing was linked.", self.status(folder).advice)
        return asked.project, found.name

    def link(self, folder: Path, space: str) -> LinkStatus:
        """Writes the file, and agrees to it."""
        import tomlkit

        project, _ = self.offer(folder, space)
        members = self._store._owner_device().sync.managing.members(space)
        admins = tuple(member.name for member in members if member.role == "admin")
        asked = LinkFile(
            project, self._core.spaces.named(space).salt, space, admins[:_ADMINS_NAMED_MAX]
        )
        path = _path(folder)
        path.unlink(missing_ok=True)  # a cloned one may be a link to any file
        path.write_text(_HEADING + tomlkit.dumps(msgspec.structs.asdict(asked)), "utf-8")
        return self.agree(folder)

    def agree(self, folder: Path) -> LinkStatus:
        """A fork, or a clone without a remote, takes the file's name for its project."""
        project, space = self.offer(folder, None)
        _name_project(folder, project)
        if self.space_of(project) != space:
            self._put(project, Link(self._core.spaces.named(space).salt, self._core.now()))
        return self.status(folder)

    def agree_in_job(self, folder: Path) -> None:
        """Whoever gave a job its key has agreed to a file that names the key's space."""
        if not self._core.is_job:
            return
        with suppress(InvalidInput, OSError):  # `advice` tells of a file that cannot be read
            asked = read_link_file(folder)
            if asked and self.status(folder).state == "requested":
                _name_project(folder, asked.project)
                self._put(asked.project, Link(asked.space, since=0))

    def unlink(self, folder: Path) -> LinkStatus:
        """Only on this device. The file stays, and so does what was proposed."""
        project = repositories.project_at(folder)
        if not project or not (self.space_of(project) or _path(folder).is_file()):
            raise NotFound("This project is not linked.", "See `hmsync project show`.")
        self._put(project, Link("", self._core.now()))
        return LinkStatus(project)

    def notice(self, folder: Path | None) -> str:
        """`advice`, as a block to put before a briefing."""
        advice = shorten(defuse(self.advice(folder)), _NOTICE_TOKENS_MAX)
        return advice and wrap("notice", [f"For the user: {advice}"])

    def advice(self, folder: Path | None) -> str:
        """Empty unless the file asks for something that is neither agreed nor declined."""
        if folder is None or not _path(folder).is_file():
            return ""
        self.agree_in_job(folder)
        link = self._link_of(repositories.project_at(folder))
        try:
            return "" if link and not link.space else self.status(folder).advice
        except (InvalidInput, OSError) as error:
            return str(error)

    def _link_of(self, project: str | None) -> Link | None:
        with self._core.db.read() as connection:
            return project_links.read(connection).get(project or "")

    def _put(self, project: str, link: Link) -> None:
        with self._core.db.write() as connection:
            project_links.put(connection, project, link)

    def _with_id(self, id: str) -> Space | None:
        spaces = (space for space in self._core.spaces.all() if space.id != PERSONAL_ID)
        return next((space for space in spaces if space.salt == id), None)


def _path(folder: Path) -> Path:
    """The nearest file in the folder's project, which may be a part of a larger repository."""
    root, folder = repositories.root_of(folder), folder.resolve()
    paths = [each / LINK_FILE for each in (folder, *folder.parents) if each.is_relative_to(root)]
    return next((path for path in paths if path.is_file()), root / LINK_FILE)


def _name_project(folder: Path, project: str) -> None:
    """A file in a subfolder names only that subfolder, and never the clone around it."""
    if repositories.project_at(folder) == project:
        return
    if (top := _path(folder).parent) == repositories.root_of(folder):
        repositories.name_clone(folder, project)
    else:
        path = top / repositories.PROJECT_FILE
        path.unlink(missing_ok=True)  # a cloned one may be a link to any file
        path.write_text(f"{project}\n", "utf-8")

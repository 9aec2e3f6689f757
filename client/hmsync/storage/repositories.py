"""Finds a folder's project, checkout and branch, by reading git's files: git itself is not run."""

import re
from itertools import takewhile
from pathlib import Path

from hmsync.model.projects import project_of_folder, project_of_remote

PROJECT_FILE = ".hmsync-project"
_CLONE_NAME = "hmsync-project"  # inside git's own folder, so it is never committed
# A clone of a clone on the same disk is followed this far towards its real remote.
_LOCAL_CLONES_MAX = 4
_REFTABLE_PLACEHOLDER = ".invalid"  # what HEAD names when the branches are in a binary table

_SECTION = re.compile(r'\[\s*(?:remote\s+"(?P<remote>[^"]*)"\s*\])?', re.IGNORECASE)
_URL = re.compile(r'url\s*=\s*(?:"(?P<quoted>[^"]*)"|(?P<bare>[^#;]*))', re.IGNORECASE)


def project_at(folder: Path) -> str | None:
    """The nearest `.hmsync-project` file's name, else the clone's, remote's or folder's.

    The user's home folder and a disk's root are no project.
    """
    root = root_of(folder)
    if named := _read(root / PROJECT_FILE).strip():
        return named.splitlines()[0].strip()
    if git := _git_folder(root):
        return _read(git / _CLONE_NAME).strip() or _project_of_repository(git, _LOCAL_CLONES_MAX)
    return None if root == Path.home().resolve() else project_of_folder(str(root))


def name_clone(folder: Path, project: str) -> None:
    """Has this clone and its worktrees go by another name than their remote's."""
    root = root_of(folder)
    git = None if (root / PROJECT_FILE).is_file() else _git_folder(root)
    path = git / _CLONE_NAME if git else root / PROJECT_FILE
    path.unlink(missing_ok=True)  # a cloned one may be a link to any file
    path.write_text(f"{project}\n", "utf-8")


def root_of(folder: Path) -> Path:
    """The top of the project that holds `folder`, or `folder` itself outside any."""
    folder, home = folder.resolve(), Path.home().resolve()
    for candidate in (folder, *folder.parents):
        if candidate == home:
            break  # A repository of dotfiles does not own everything below it.
        if (candidate / PROJECT_FILE).is_file() or (candidate / ".git").exists():
            return candidate
    return folder


def checkout_of(folder: Path) -> Path:
    """The top of the clone or worktree that holds `folder`. Outside any, as `root_of`."""
    root, home = root_of(folder), Path.home().resolve()
    above = takewhile(lambda candidate: candidate != home, (root, *root.parents))
    return next((candidate for candidate in above if (candidate / ".git").exists()), root)


def branch_of(checkout: Path) -> str | None:
    """The branch that is checked out, or is being rebased. None for a detached head."""
    git = _own_git_folder(checkout)
    for name in ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name"):
        branch = _read(git / name).strip().partition("refs/heads/")[2]
        if branch and branch != _REFTABLE_PLACEHOLDER:
            return branch
    return None


def is_gone(path: Path) -> bool:
    """Raises OSError if it cannot be looked at, where Python 3.14's `exists` says False."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return True
    return False


def _project_of_repository(git: Path, hops: int) -> str | None:
    top = git.parent if git.name.startswith(".") else git
    remotes = _remotes(_read(git / "config"))
    if url := remotes.get("origin") or next(iter(remotes.values()), None):
        if project := project_of_remote(url):
            return project
        source = (top / url.removeprefix("file://")).resolve()
        if hops:
            return _project_of_repository(_git_folder(source) or source, hops - 1)
    return project_of_folder(str(top).removesuffix(".git"))


def _git_folder(root: Path) -> Path | None:
    """The folder that holds the repository's `config`, which its worktrees share."""
    git = _own_git_folder(root)
    return (git / _read(git / "commondir").strip()).resolve() if git.is_dir() else None


def _own_git_folder(root: Path) -> Path:
    """In a worktree or a submodule, `.git` is a file that names the folder."""
    git = root / ".git"
    return root / _read(git).removeprefix("gitdir:").strip() if git.is_file() else git


def _remotes(config: str) -> dict[str, str]:
    remotes: dict[str, str] = {}
    name = None
    for line in map(str.strip, config.splitlines()):
        if section := _SECTION.match(line):
            name = section["remote"]
        elif name and (url := _URL.match(line)):
            remotes.setdefault(name, (url["quoted"] or url["bare"] or "").strip())
    return remotes


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""

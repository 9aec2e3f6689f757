"""The files that a shell command changes, as far as its own words and git's output name them.

A path that only the shell could work out, from a variable or a pattern, is left out.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator

# Parts a folder in some repository from a path that starts at that repository's root.
FROM_ROOT = "/:/"

_TOKEN = re.compile(
    r"""#[^\n]*|[\d&]?>[>&|]?|<+|[;&|()\n]|(?:'[^']*+'|"(?:[^"\\]|\\.)*+"|\\.|[^\s;&|<>()'"\\])++""",
    re.DOTALL,
)
# A line's continuation, and comparisons, in which `>` is no redirect.
_NO_COMMAND = re.compile(r"\\\n|\[\[ .{0,200}? \]\]|\(\(.{0,200}?\)\)")
_REDIRECT = re.compile(r"[\d&]?>[>&|]?|<+")
_BEFORE_PROGRAM = re.compile(r"sudo|command|do|then|else|\{|\w+=.*", re.DOTALL)
_UNKNOWN = re.compile(r"[$`*?{\[\n]|^~|^-?$")
_SCRATCH = re.compile(r"\.(?:log|tmp|out|bak|orig|pid)$|(?:^|/)\.git/|^/dev/")
_RECURSIVE = re.compile(r"-[a-z]*[rR][a-z]*|-a|--recursive")
_IN_PLACE = re.compile(r"-[nErzlp0]*i.*|--in-place.*")
_SCRIPT_FOLLOWS = re.compile(r"-[nErzlp]*[ef]|--expression")
_COMMITTED = re.compile(r"^ (?:(?:create|delete) mode \d{6} (.+)|rename (.+) \(\d+%\))$", re.M)
_RENAMED = re.compile(r"(?:(.*)\{)?(.*) => ([^}]*)\}?(.*)")


def changed_by(command: str, folder: str = "") -> list[str]:
    """`folder` is where the command began. `command` has no here-documents."""
    if "[…]" in command:  # It has been cut, perhaps inside a quotation.
        return []
    found = (_joined(at, path) for at, words in _steps(command, folder) for path in _written(words))
    return [path for path in found if path and not _SCRATCH.search(path)]


def committed_by(command: str, output: str, folder: str = "") -> list[str]:
    """Those that a commit has added, deleted or renamed. Git does not name the others."""
    commits = (at for at, words in _steps(command, folder) if words[:2] == ["git", "commit"])
    if (at := next(commits, None)) is None:
        return []
    paths = []
    for path, renamed in _COMMITTED.findall(output):
        if parts := _RENAMED.fullmatch(renamed):
            before, old, new, after = parts.groups("")
            paths += [posixpath.normpath(before + name + after) for name in (old, new)]
        elif not path.startswith('"'):  # Git has escaped it.
            paths.append(path)
    return [f"{at or '.'}{FROM_ROOT}{path}" for path in paths]


def _steps(command: str, start: str) -> Iterator[tuple[str | None, list[str]]]:
    """The words of each simple command, with the folder that it runs in, if that is known."""
    folders: list[str | None] = [start]  # one more for each open subshell
    words: list[str] = []
    for token in [*_TOKEN.findall(_NO_COMMAND.sub(" ", command)), ";"]:
        if token not in ";&|()\n":
            if not token.startswith("#") and (words or not _BEFORE_PROGRAM.fullmatch(token)):
                words.append(token)
            continue
        if words[:1] in (["cd"], ["pushd"], ["popd"]):
            folders[-1] = _joined(folders[-1], "".join(words[1:2]))
        elif words[:2] == ["git", "-C"]:
            yield _joined(folders[-1], "".join(words[2:3])), ["git", *words[3:]]
        elif words:
            yield folders[-1], words
        words = []
        if token == "(":
            folders.append(folders[-1])
        elif token == ")" and folders[1:]:
            folders.pop()


def _written(words: list[str]) -> Iterator[str]:
    plain, rest = [], iter(words)
    for word in rest:
        if not _REDIRECT.fullmatch(word):
            plain.append(word)
        elif (target := next(rest, "")) and word in (">", ">>", ">|", "1>"):
            yield target
    if plain[:2] in (["git", "mv"], ["git", "rm"]):
        del plain[0]
    program, *arguments = plain or [""]
    paths = [word for word in arguments if not word.startswith("-")]
    is_recursive = any(map(_RECURSIVE.fullmatch, arguments))
    if program in ("sed", "gsed", "perl") and any(map(_IN_PLACE.fullmatch, arguments)):
        yield from _edited(arguments)
    elif program in ("rm", "tee", "touch") and not (is_recursive and program == "rm"):
        yield from paths
    elif program == "mv" or (program == "cp" and not is_recursive):
        yield from paths[:-1] if program == "mv" else ()
        yield from (_destination(path, paths[-1], len(paths) > 2) for path in paths[:-1])


def _edited(arguments: list[str]) -> list[str]:
    """The script is the first argument, unless options give it. BSD's `-i` takes a suffix."""
    words = [word for word in arguments if word not in ("''", '""')]
    scripts = {index + 1 for index, word in enumerate(words) if _SCRIPT_FOLLOWS.fullmatch(word)}
    others = [w for index, w in enumerate(words) if index not in scripts and not w.startswith("-")]
    return others if scripts else others[1:]


def _destination(source: str, target: str, is_one_of_several: bool) -> str:
    name, last = posixpath.basename(source), posixpath.basename(target).strip(".")
    is_folder = (
        is_one_of_several or not last or ("." in name and "." not in target[-len(last) - 1 :])
    )
    return f"{target}/{name}" if is_folder else target


def _joined(folder: str | None, word: str) -> str | None:
    try:
        path = "".join(shlex.split(word))
    except ValueError:  # a quotation that is left open
        return None
    if _UNKNOWN.search(path) or (folder is None and not posixpath.isabs(path)):
        return None
    return posixpath.normpath(posixpath.join(folder or "", path))

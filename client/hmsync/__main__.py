"""The entry point. Hooks and everyday commands go to the background process, before click loads."""

import os
import sys

from hmsync.agents.background import client

# These need the model, and nothing of the caller's but their arguments.
_WARM_COMMANDS = ("add", "search", "context", "related", "session context", "memory related")
_COMMAND_SECONDS_MAX = 120


def main() -> int:
    arguments = sys.argv[1:]
    home, words = _split_home(arguments)
    if not {"-h", "--help", "--version"} & set(words):
        names = [word for word in words if not word.startswith("-")]
        name = " ".join(names[:2] if names[:1] in (["session"], ["memory"]) else names[:1])
        if name == "hook":
            from hmsync.agents.hooks.entry import Hook

            rest = words[words.index(name) + 1 :]
            Hook(_find_home(home), [word for word in rest if word != "--json"]).run_and_exit()
        is_warm = name in _WARM_COMMANDS and client.is_enabled() and not any(map(_is_local, words))
        if is_warm and (code := _run_warm(_find_home(home), words)) is not None:
            return code
    from hmsync.cli.main import run_in_terminal

    code = run_in_terminal(arguments)
    # Cursor on Windows runs Claude Code's hooks without their arguments, and 2 blocks the prompt.
    return code if arguments or os.isatty(0) else 0


def _split_home(arguments: list[str]) -> tuple[str | None, list[str]]:
    match arguments:
        case ["--home", home, *words]:
            return home, words
        case [option, *words] if option.startswith("--home="):
            return option.removeprefix("--home="), words
        case _:
            return None, arguments


def _find_home(chosen: str | None) -> str:
    if home := chosen or os.environ.get("HMSYNC_HOME"):
        return os.path.abspath(os.path.expanduser(home))
    from hmsync.api.services.places import find_home

    return str(find_home())


def _is_local(word: str) -> bool:
    """Whether an argument means this process's input or folder, or another home."""
    return word in ("-", ".", "--project=.") or word.startswith("--home")


def _run_warm(home: str, words: list[str]) -> int | None:
    """The exit code, or None if the command has to run in this process."""
    # Older Windows consoles print colour codes as they are.
    color = sys.stdout.isatty() and sys.platform != "win32"
    request = {"do": "command", "arguments": words, "color": color}
    try:
        reply = client.ask(home, request, _COMMAND_SECONDS_MAX)
    except OSError:
        if "add" not in words[:2]:
            return None
        lost = "The background process did not answer, so the memory may not be saved."
        print(f"Error: {lost} Look for it with `hmsync list`.", file=sys.stderr)
        return 1
    if not reply:
        return None
    try:
        for stream, text in ((sys.stdout, reply["out"]), (sys.stderr, reply["err"])):
            with open(stream.fileno(), "w", -1, "utf-8", "backslashreplace", closefd=False) as file:
                file.write(text)
    except BrokenPipeError:
        return 1
    return int(reply["code"])


if __name__ == "__main__":
    sys.exit(main())

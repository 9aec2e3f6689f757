"""The entry point of the `hmsync` command."""

import sys


def main() -> int:
    from hmsync.cli.main import run_in_terminal

    return run_in_terminal(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())

"""`hmsync-relay`, and `python -m hmsync_relay`."""

from hmsync_relay.cli import command


def main() -> None:
    command(prog_name="hmsync-relay")


if __name__ == "__main__":
    main()

import re
import sys

import pytest

pexpect = pytest.importorskip("pexpect")
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


def converse(device, *exchanges):
    """Answer `hmsync connect` in a real terminal, and return what it ends with."""
    arguments = ["-m", "hmsync", "--home", str(device.home), "connect"]
    terminal = pexpect.spawn(sys.executable, arguments, encoding="utf-8", timeout=60)
    for question, answer in exchanges:
        terminal.expect_exact(question)
        terminal.sendline(answer)
    ending = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", terminal.read())
    terminal.close()
    assert terminal.exitstatus == 0, ending
    return ending


def test_creating_joining_and_recovering_in_a_terminal(laptop, desktop, device, relay):
    laptop("add", "from the laptop")
    created = converse(
        laptop,
        ("Choose", "1"),
        ("Relay address", relay.url.removeprefix("http://")),
        ("sign-up token: ", "mistyped"),
        ("Relay address", ""),
        ("sign-up token: ", relay.token),
    )
    assert relay.token not in created
    words = " ".join(re.search(r"recovery key:(.*?)Write it down", created, re.DOTALL)[1].split())

    code = laptop("invite")["code"]
    desktop("add", "from the desktop")
    joined = converse(
        desktop,
        ("Choose", "2"),
        ("Invite code", f" hmsync connect --code {code} "),
        ("yourself?", "y"),
    )
    assert "holds 2 memories" in joined
    spare = device("spare")
    converse(spare, ("Choose", "3"), ("Relay address", relay.url), ("Recovery key", words))
    assert spare.texts() == ["from the desktop", "from the laptop"]

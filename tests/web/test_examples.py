"""Each example in docs/applications.md prints what the doc says that it prints."""

import re
import subprocess

import pytest

from tests.support.chat import ScriptedModel
from tests.support.paths import CHECKOUT
from tests.support.web import TOKEN, program

DOC = (CHECKOUT / "docs" / "applications.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", DOC, re.DOTALL | re.MULTILINE)
EXAMPLES = [(*code, shown) for code, (_, shown) in zip(BLOCKS[::2], BLOCKS[1::2], strict=True)]


@pytest.mark.parametrize(
    ("language", "code", "shown"), EXAMPLES, ids=[each[0] for each in EXAMPLES]
)
def test_example(language, code, shown, url, http, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("URL", url)
    monkeypatch.setenv("HMSYNC_API_TOKEN", TOKEN)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    if language == "python":
        exec(code, {"model": ScriptedModel()})
    elif language == "js":
        (tmp_path / "package.json").write_text('{"type": "module"}')
        (tmp_path / "hmsync.js").write_bytes(http("GET", "/javascript/hmsync.js").data)
        (tmp_path / "example.js").write_text(code, encoding="utf-8")
        subprocess.run([program("node"), "example.js"], check=True)
    else:
        program("curl")
        subprocess.run([program("sh"), "-c", code], check=True)
    assert capfd.readouterr().out.strip() == shown.strip()

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hmsync.agents.hosts.formats import rewrite
from hmsync.agents.hosts.formats.json_text import Json
from hmsync.agents.hosts.formats.toml_text import Toml
from hmsync.agents.hosts.formats.yaml_text import Yaml

JSONC = Json(comments=True)
SERVER = {"command": "C:\\Zoë's tools\\hmsync.exe", "args": ["mcp"]}

keys = st.sampled_from(["a", "b", "//", '"}'])
values = st.recursive(
    st.none() | st.integers(2, 4) | st.sampled_from(["", "/* , ]", "é\\"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)
documents = st.dictionaries(keys, values, max_size=3)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(documents, documents, st.sampled_from([None, 2, "\t"]))
def test_any_json_becomes_any_other_and_keeps_every_comment(old, new, indent):
    text = json.dumps(old, indent=indent).replace("\n", " // note\n")
    edited = rewrite(JSONC, text, new)
    assert JSONC.load(edited) == new
    assert edited.count("// note") == text.count("// note")


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        (JSONC, '{\n  // mine\n  "url": "http://x/*y*/" // why\n}\n'),
        (JSONC, '{\n\t"servers": {\n\t\t"other": {"command": "x"}, /* old */\n\t},\n}'),
        (JSONC, '{"servers": {"other": {}}}'),
        (JSONC, "{}\n"),
        (Toml(), '# mine\nmodel = "x"  # why\n'),
        (Toml(), '[servers.other]\ncommand = "x"\n\n# profiles\n[profile]\na = 1\n'),
        (Toml(), 'servers = { other = { command = "x" } }\n'),
        (Toml(), 'note = "a\u2028b"\n'),
        (Yaml(), "prompt: |\n  Be brief\n\nservers:\n  # other:\n  #   command: x\nmodel: x\n"),
        (Yaml(), "# mine\nmodel:   null  # why\nflags: [on, 'off']\n"),
        (
            Yaml(),
            "servers:  # tools\n    # first\n    other:\n        note: |\n            x\n# end\n",
        ),
    ],
)
def test_adding_and_removing_gives_back_the_same_text(syntax, text):
    old = syntax.load(text)
    new = old | {"servers": old.get("servers", {}) | {"hmsync": SERVER}}
    edited = rewrite(syntax, text, new)
    assert syntax.load(edited) == new
    assert rewrite(syntax, edited, old).replace(" }", "}") == text.replace(" }", "}")


@pytest.mark.parametrize("empty", ["servers:\n", "servers: {}\n", "servers: {other: 1}\n"])
def test_yaml_sections_may_be_empty_or_inline(empty):
    text = f"{empty}# next\nmodel: x\n"
    old = Yaml().load(text)
    new = old | {"servers": old.get("servers", {}) | {"hmsync": SERVER}}
    assert rewrite(Yaml(), text, new).endswith("\n# next\nmodel: x\n")


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        (Toml(), '[servers.hmsync]\ncommand = "x"\n\n# mine\n[profile]\na = 1\n'),
        (Yaml(), "servers:\n  hmsync:\n    command: x\n# mine\nprofile:\n  a: 1\n"),
    ],
)
def test_a_comment_after_a_removed_entry_stays(syntax, text):
    assert rewrite(syntax, text, {"profile": {"a": 1}}).lstrip().startswith("# mine\n")


@pytest.mark.parametrize(
    "text", ["api_key: hunter2\napi_key: hunter3\n", "api_key: hunter2\n...\n"]
)
def test_yaml_that_cannot_be_edited_is_refused_without_quoting_it(text):
    with pytest.raises(ValueError, match=r"^its YAML is broken or unusual at line \d$"):
        rewrite(Yaml(), text, {"api_key": "hunter2", "servers": {"a": 1}, "memory": 1})

"""A script written for 0.1.0, which either version can play. As a module it prints the results.

`NAME.FIELD = LINE` keeps a field of the line's output as $NAME. Each line gets `--json`.
"""

import json
import shlex
import sys
from string import Template

from tests.support.commands import hmsync

SCRIPT = """
    A.id = add 'We chose Postgres' --kind decision --project shop --tag db --pin --key k
    B.id = add 'Postgres runs on db-1' --parent $A --at 2026-01-02 --speaker ada --session s
    C.id = add 'Staging is on port 8080' --title Staging --importance 0.4
    D.id = add 'Staging is on port 9090' --replaces $C --valid-until 2099-01-01
    add 'I prefer tabs to spaces.' --kind exchange --speaker user --session s
    add ''
    add x --kind unheard-of
    search postgres --explain --limit 3 --project shop --since 2020-01-01 --no-reinforce
    list --all --status any
    list --limit many
    show $A
    show ffffffff
    edit $B --text 'Postgres runs on db-2' --tag host --clear parent
    history $B
    tree $A --depth 2
    related $A
    context 'which database, Postgres?' --project shop --budget 500
    brief --project shop
    brief --overview
    retention $A --days 30
    review $A good
    review
    forget $B
    restore $B
    forget $B --purge
    supersede $B $D
    invalidate $D
    purge --containing 8080 --dry-run
    purge --containing 8080 --yes
    epoch set 'first sprint'
    epoch list
    S.id = skill save deploy test ship
    skill record $S success
    skill list
    skill match deploy
    working hold 'Check the logs' --session s
    working sense 'The build is red' --session s
    working list --session s
    working release --session s
    policy list
    sleep --dry-run
    sleep --deep
    wake
    undo ffffffff
    doubts
    insights
    conflicts
    checkpoint --session s
    project list
    project show
    stats
    index
    settings
    status
    doctor
    daemon status
    llm check
    export $FOLDER/export.jsonl
    export $FOLDER/notes --format markdown
    --home $FOLDER/other import $FOLDER/export.jsonl
    import $FOLDER/missing
    WORDS.recovery_key = connect --relay $RELAY --token $TOKEN --name ada
    space create acme
    share $A --space acme
    announce --message Hello --space acme
    announcements
    CODE.code = invite --space acme --role reader --name bob
    --home $FOLDER/bob connect --code $CODE --name bob
    --home $FOLDER/bob add 'Not allowed' --space acme
    sync
    status
    relay list
    space list
    device list
    member list --space acme
    member role bob writer --space acme
    held list
    member remove bob --space acme
    member remove bob --space acme --yes
    --home $FOLDER/bob sync
    --home $FOLDER/bob space leave acme --yes
    backup $FOLDER/device.backup
    --home $FOLDER/restored restore-backup $FOLDER/device.backup --recovery-key "$WORDS"
    --home $FOLDER/recovered connect --relay $RELAY --recover "$WORDS"
    install gemini --dry-run
    uninstall gemini --yes
"""


def play(folder, relay, token):
    """Each line with its exit code, and the type at each path of its output."""
    known, results = {"FOLDER": folder, "RELAY": relay, "TOKEN": token}, []
    for line in map(str.strip, SCRIPT.strip().splitlines()):
        kept, _, command = line.rpartition(" = ")
        words = [Template(word).substitute(known) for word in shlex.split(command)]
        outcome = hmsync(*words, "--json", home=None if "--home" in words else f"{folder}/home")
        value = json.loads(outcome.out or "null")
        if kept:
            name, field = kept.split(".")
            known[name] = value[field]
        results.append((line, outcome.code, sorted(set(_types(value)))))
    return results


def _types(value, path=""):
    if value is not None:
        yield f"{path}: {'float' if type(value) is int else type(value).__name__}"
    if isinstance(value, list | dict):
        for name, inner in value.items() if isinstance(value, dict) else (("", v) for v in value):
            yield from _types(inner, f"{path}/{name}")


if __name__ == "__main__":
    print(json.dumps(play(*sys.argv[1:])))

"""`python -m tests.release` writes tests/release/VERSION/, which then never changes."""

import json
import os
import shutil
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

from hmsync import Store, __version__, transfer
from tests.release.contents import RELAY_PORT, contents
from tests.release.surface import surface
from tests.support.relay import ThreadRelay
from tests.support.transfer import SAMPLES


def device(folder, name):
    (folder / name).mkdir()
    (folder / name / "settings.toml").write_text('kinds = ["recipe"]\n[sync]\nautomatic = false\n')
    return Store(folder / name)


def sync(*stores):
    for store in (*stores, *stores):
        assert store.sync().ok


def write_one_of_everything(store):
    root = store.add(
        "We chose Postgres for orders",
        kind="decision",
        title="Database",
        pinned=True,
        tags=["db", "größe"],
        project="shop",
        meta={"ticket": 42, "big": 2**64},
    )
    store.add("修复redis缓存过期问题 🐘", parent=root.id, links=[root.id], key="cache")
    store.add("Two eggs", kind="recipe")
    store.add("Hello. I prefer tabs to spaces.", kind="exchange", session="s1", speaker="user")
    store.add("Staging is on 9090", replaces=store.add("Staging is on 8080").id)
    store.invalidate(store.add("The office is on the third floor").id)
    store.forget(store.add("Forgotten, and still restorable").id)
    store.forget(store.add("Purged for good").id, purge=True)
    store.for_user("ada", namespace="support").add("Wants replies by email")
    store.record_outcome(store.save_skill("deploy", ["test", "ship"]).id, success=True)
    store.review(root.id, "good")
    store.set_epoch("first sprint")
    store.sleep()


def write_sources(folder):
    """A file in each format, so that later versions must give its items the same ids."""
    folder.mkdir()
    for name, (content, _) in SAMPLES.items():
        (folder / name).write_text(content, encoding="utf-8")


def write_history(folder, relay, sources):
    """Two devices that clash, a company space, and a removal that changes the keys."""
    with device(folder, "home") as laptop, device(folder, "other") as other:
        words = laptop.connect(relay.url, token=relay.token, name="admin").recovery_key
        write_one_of_everything(laptop)
        transfer.import_path(laptop, sources, project="imported")
        merged, clashing = laptop.add("one\ntwo"), laptop.add("port is 80")
        sync(laptop)
        other.join(laptop.invite().code)
        for store, lines, port in ((laptop, "ONE\ntwo", "81"), (other, "one\nTWO", "82")):
            store.edit(merged.id, text=lines)
            store.edit(clashing.id, text=f"port is {port}")
        laptop.create_space("acme")
        sync(laptop, other)
        laptop.remove_device(other.sync_status().device)
        laptop.add("Deploys need a second approver", kind="rule", space="acme")
        laptop.announce("Freeze starts on Monday", space="acme")
        laptop.index()
        sync(laptop)
        return words


def main():
    target = Path(__file__).parent / __version__
    target.mkdir()
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    with tempfile.TemporaryDirectory() as name, mock.patch("platform.node", lambda: "device"):
        folder = Path(name)
        write_sources(folder / "sources")
        with ThreadRelay(folder / "relay", port=RELAY_PORT) as relay:
            words = write_history(folder, relay, folder / "sources")
        with Store(folder / "home") as store:
            expected = {"recovery_key": words, "at": datetime.now(UTC).isoformat()}
            expected["memories"] = contents(store)
            transfer.backup(store, target / "backup")
            transfer.export(store, target / "export.jsonl")
        for part in ("home", "relay", "sources"):
            shutil.make_archive(target / part, "zip", folder / part)
    (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    (target / "surface.txt").write_text("".join(f"{line}\n" for line in sorted(surface())))


if __name__ == "__main__":
    main()

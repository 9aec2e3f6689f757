"""The six guarantees, checked against what really happened. Each failure names its number."""

from hmsync.sync import alerts
from hmsync.sync.formats import payloads, sealing
from hmsync.sync.log import roster_log
from hmsync.sync.spaces import review
from hmsync.sync.tables.chunks import copy_address
from hmsync_protocol import entries, wire
from tests.simulation.world import HONEST


class Broken(AssertionError):
    def __init__(self, guarantee, detail):
        super().__init__(f"guarantee {guarantee}: {detail}")
        self.guarantee = guarantee


def check(world, members):
    """`members` are the honest devices that are still in, after they have exchanged everything."""
    _nothing_is_readable(world)
    _the_removed_are_shut_out(world)
    if members:
        _everyone_agrees(world, members)
        _no_write_is_lost(world, members)
        _purges_are_thorough(world, members)
        _the_honest_relay_has_it_all(world, members)


def _no_write_is_lost(world, members):
    history, witness = world.history, members[0]
    hostile_may = world.hostile and world.hostile.person in history.demoted
    owned = {write.memory for write in history.writes if write.device is world.hostile}
    purged = {id for id, _ in history.purges}
    purged |= {id for id in history.hostile_purges if hostile_may or id in owned}
    gone = _with_derived(history, purged)
    live = _words_in_ledger(witness)
    for write in history.writes:
        if write.memory in gone or write.word in live or write.device is world.hostile:
            continue
        if write.device in members and write.device.person not in history.demoted:
            raise Broken(1, f"{write} is not on {witness}")
        # A relay takes nothing from a removed device, so its last writes may stay on it alone.
        places = (_words_held(witness), _words_held(write.device), _words_in_ledger(write.device))
        if not any(write.word in words for words in places):
            raise Broken(1, f"{write} is neither applied nor held")


def _everyone_agrees(world, members):
    """Only the honest relay was used for healing, so this is the fourth guarantee too."""
    states = members[0].states()
    for other in members[1:]:
        if (theirs := other.states()) != states:
            differing = [id for id in states | theirs if states.get(id) != theirs.get(id)]
            raise Broken(2, f"{members[0]} and {other} differ on {differing}")
    for state in states.values():
        if invented := set(state.text.split("\n")) - world.history.words:
            raise Broken(2, f"nobody wrote {invented}")


def _the_honest_relay_has_it_all(world, members):
    """A device that joined now would get every edit that counts, itself or as a copy."""
    items = world.relays[HONEST].items()
    rows = (
        members[0]
        .sql.execute(
            "SELECT id, position, memory, copy_of, role FROM sync_chunks"
            " JOIN sync_entries ON sequence = entry WHERE state = 'open' AND space = ?",
            (members[0].space,),
        )
        .fetchall()
    )
    there = {copy_address(id, n) for id, n, *_ in rows if id in items and items[id].chunks[n]}
    there |= {copy_of for id, n, _, copy_of, _ in rows if copy_address(id, n) in there}
    shown = members[0].states()
    for id, index, memory, copy_of, role in rows:
        if role and memory in shown and not copy_of and copy_address(id, index) not in there:
            raise Broken(4, f"{HONEST} lacks a chunk of {memory}")


def _nothing_is_readable(world):
    for relay in world.relays.values():
        stored = relay.stored_bytes()
        if any(write.word.encode() in stored for write in world.history.writes):
            raise Broken(3, f"{relay.address} holds readable text")


def _the_removed_are_shut_out(world):
    everything = {id: r for device in world.devices for id, r in device.roster.records.items()}
    for device in world.devices:
        with device.reading() as replica:
            me, history = replica.keys.public, world.history
            excused = history.handed_over.get(me, set()) if me in history.overturned else set()
            wrapped = roster_log.keys_wrapped_to(replica.keys, replica.id, everything.values())
            for key in {*replica.space_keys(), *map(sealing.key_id, wrapped)} - excused:
                if me in history.kept_from.get(key, ()):
                    raise Broken(5, f"{device} can read what was written after its removal")


def _stays_for_another_creator(history, id, purger):
    """A writer cannot purge what another created too. One who learns that late is told."""
    is_writer = purger.person not in ("ada", "bob")
    if not (is_writer and history.creators.get(id, set()) - {purger.person}):
        return False
    if id not in purger.states():
        return False
    if id[:8] not in " ".join(alerts.recent(purger.core, purger.world.space_id, now=0)):
        raise Broken(6, f"{purger} was not told that its purge of {id} did not hold")
    return True


def _purges_are_thorough(world, members):
    history = world.history
    sure = {
        id
        for id, device in history.purges
        if device in members
        and device.person not in history.demoted
        and not _stays_for_another_creator(history, id, device)
    }
    gone = _with_derived(history, sure)
    kept = {write.word for write in history.writes if write.memory not in gone}  # in a copy
    words = [w.word.encode() for w in history.writes if w.memory in gone and w.word not in kept]
    if not words:
        return
    keys = {}  # what none of them can decrypt, none can know to be derived
    for device in members:
        with device.reading() as replica:
            keys |= replica.space_keys()
    relay = world.relays[HONEST]
    items = [(item.body, item.chunks) for item in relay.items().values() if item.chunks]
    headers = {entries.entry_id(body): wire.decode(body, entries.Header) for body, _ in items}
    holders = {HONEST: [(entries.entry_id(b), n, c) for b, cs in items for n, c in enumerate(cs)]}
    query = (
        "SELECT id, position, c.body FROM sync_chunks AS c JOIN sync_entries ON sequence = entry"
    )
    for device in members:
        holders[device.name] = list(device.sql.execute(query))
        if any(word in device.image() for word in words):
            raise Broken(6, f"the file of {device} holds purged text")
    for holder, chunks in holders.items():
        readable = b"".join(_decrypted(headers, keys, *chunk) for chunk in chunks)
        if any(word in readable for word in words):
            raise Broken(6, f"{holder} holds a chunk of a purged memory")


def _decrypted(headers, keys, entry_id, index, chunk):
    header = headers.get(entry_id)
    if not chunk or not header or header.key not in keys:
        return b""
    cipher = sealing.EntryCipher(keys[header.key], header.space, header.author, header.salt)
    try:
        data = cipher.open(index, chunk).data
        payload = payloads.decode_payload(data)
    except wire.Invalid:
        return b""
    if isinstance(payload, payloads.Copy):
        return _decrypted(headers, keys, payload.entry, payload.index, payload.chunk)
    return data


def _with_derived(history, memories):
    found = set(memories)
    while more := {id for id, source in history.sources.items() if source in found} - found:
        found |= more
    return found


def _words_in_ledger(device):
    query = "SELECT body FROM edits WHERE space = ?"
    return b"".join(body for (body,) in device.sql.execute(query, (device.space,))).decode(
        "latin-1"
    )


def _words_held(device):
    with device.reading() as replica:
        return "".join(text for entry in review.held(replica) for text in entry.texts)

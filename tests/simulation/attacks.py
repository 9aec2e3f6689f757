"""What a hostile member signs."""

from msgspec.structs import replace

from hmsync.sync.formats import keys, payloads, sealing
from hmsync.sync.formats.keys import Keys
from hmsync.sync.log import outbox, purges, roster_log, space_keys
from hmsync.sync.tables import entry_graph
from hmsync_protocol import entries, records, wire
from tests.simulation.world import HONEST


def craft(replica, *contents, signer=None, **fields):
    """An entry with any header."""
    signer, key = signer or replica.keys, space_keys.writing_key(replica)
    salt = replica.core.random_bytes(32)
    cipher = sealing.EntryCipher(key, replica.id, signer.public, salt)
    chunks = tuple(cipher.seal(n, sealing.frame(each)) for n, each in enumerate(contents))
    header = entries.Header(
        *(1, replica.id, signer.public, (), replica.roster.heads, sealing.key_id(key)),
        *(sealing.CIPHER, salt, tuple(map(entries.chunk_hash, chunks))),
    )
    return entries.sign_entry(signer.signing, replace(header, **fields), chunks)


def content(payload):
    return payloads.Content(wire.encode(payload))


def wrap_junk_for(replica, victims):
    """Introduces a space key that only the other members can open."""
    key = replica.core.random_bytes(32)
    id = sealing.key_id(key)

    def box(to, member):
        real = keys.wrap(member.identity, roster_log.WRAP_LABEL, replica.id, key)
        return b"junk" if to in victims else real

    wraps = (records.Wrap(to, (id,), box(to, m)) for to, m in replica.roster.current.items())
    roster_log.append(replica, records.NewKey(id, tuple(wraps)))


def _any_roster(world, replica):
    """Its own view, or one from before it was a member, which has the entry held."""
    return world.random.choice([replica.roster.heads, (replica.id,)])


def _erase_anything(world, device, replica):
    ids = [id for (id,) in replica.sql.execute("SELECT id FROM sync_entries ORDER BY sequence")]
    erases = tuple(entries.Erasure(id, (0, 1)) for id in world.random.sample(ids[-6:], 2))
    outbox.add_own(replica, craft(replica, erases=erases, roster=_any_roster(world, replica)))


def _purge_anything(world, device, replica):
    if place := device.some_memory():
        world.history.hostile_purges.add(place.id)
        purge = content(payloads.Purge((bytes.fromhex(place.id),)))
        outbox.add_own(replica, craft(replica, purge, roster=_any_roster(world, replica)))


def _tie_to_a_purge(world, device, replica):
    """Gives a memory a chunk that lists a source, and purges that. Its own memory goes too."""
    if place := device.some_memory():
        world.history.hostile_purges.add(place.id)
        source = world.random.randbytes(16).hex()
        outbox.publish(replica, [outbox.Outgoing(payloads.Changes(), place.id, (source,))])
        purges.publish(replica, [source])


def _write_rubbish(world, device, replica):
    place, noise = device.some_memory(), world.random.randbytes(32)
    rubbish = [
        outbox.Outgoing(payloads.Changes((noise,)), place.id if place else None),
        outbox.Outgoing(payloads.Copy(entry_graph.parents_for_next(replica)[0], 0, noise)),
        outbox.Outgoing(payloads.Note("relay", HONEST, 2**53, b"")),
    ]
    # An admin is entitled to drop the honest relay.
    outbox.publish(replica, rubbish[:-1] if replica.role == "admin" else rubbish)


def _spoil_the_keys(world, device, replica):
    everyone = list(replica.roster.current)
    some = world.random.sample(everyone, world.random.randint(1, len(everyone)))
    # An admin's wraps are taken on trust.
    wrap_junk_for(replica, everyone if replica.role == "admin" else some)


def _enrol_a_puppet(world, device, replica):
    roster_log.append(replica, records.Enrol(Keys(world.random.randbytes(32)).identity))


def _seize_power(world, device, replica):
    action = world.random.choice(
        [records.SetRole(replica.person, "admin"), records.Remove((world.devices[0].key,))]
    )
    if replica.role != "admin":
        signed = records.sign_record(replica.keys.signing, replica.id, replica.roster.heads, action)
        world.history.demoted.add(device.person)
        roster_log.add(replica, [signed])


ATTACKS = [
    *(_erase_anything, _erase_anything, _purge_anything, _tie_to_a_purge),
    *(_write_rubbish, _spoil_the_keys, _enrol_a_puppet, _seize_power),
]

"""Damaged copies of encoded messages. The same input always gives the same ones."""

import random

from hmsync_protocol import wire
from tests.protocol.samples import LAPTOP, SPACE

ROUNDS = 300
ODD_VALUES = [
    *(None, True, 0, -1, 2**53, 2**64 - 1, 1.5, float("nan"), "", "\0", "admin", "found"),
    *(b"", bytes(16), bytes(32), SPACE, LAPTOP.public, LAPTOP.person, [], {}, [[]], {1: 2}),
]


def flips(data):
    for index, byte in enumerate(data):
        yield data[:index] + bytes([byte ^ 1 << index % 8]) + data[index + 1 :]


def with_odd_bytes(chance, data):
    start = chance.randrange(len(data))
    return (
        data[:start] + chance.randbytes(chance.randrange(4)) + data[start + chance.randrange(4) :]
    )


def with_odd_value(chance, value):
    """Well-formed MessagePack gets much further into a decoder than noise does."""
    if not value or not isinstance(value, dict | list) or chance.random() < 0.1:
        return chance.choice(ODD_VALUES)
    changed = value.copy()
    place = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del changed[place]
    else:
        changed[place] = with_odd_value(chance, value[place])
    return changed


def mutants(data, rounds=ROUNDS):
    chance, value = random.Random(data), wire.decode(data, dict)
    for _ in range(rounds):
        yield with_odd_bytes(chance, data)
        yield wire.encode(with_odd_value(chance, value))

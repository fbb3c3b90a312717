"""Seeded fuzzing of what hooks read: the result is right, or a clear error."""

import io
import random

import pytest

from gatekeeper.core.text import to_git
from gatekeeper.policy.problem import GateError
from gatekeeper.receive.protocol import parse_updates, read_packets, write_packets


def damaged(data, dice):
    data = bytearray(data)
    for _ in range(dice.randint(1, 3)):
        at = dice.randrange(len(data) + 1)
        data[at : at + dice.choice([0, 1, 1, 5, 500])] = dice.choice(
            [b"", b" ", b"\n", b"\0", b"-", b"_", dice.randbytes(2)]
        )
    return bytes(data)


def test_ref_updates_are_read_exactly_or_refused():
    dice, outcomes = random.Random(1), set()
    valid = b"".join(
        b"%s %s refs/heads/%s\n" % (b"a" * 40, b"0" * 40, name) for name in (b"main", b"\xe9\xe2\x80\xa8\r")
    )
    for data in [valid, *(damaged(valid, dice) for _ in range(5000))]:
        try:
            updates = parse_updates(data)
        except GateError as error:
            outcomes.add(error.code)
        else:
            outcomes.add("read")
            assert b"".join(to_git(f"{one.old} {one.new} {one.ref}\n") for one in updates) == data
            assert all(len(bytes.fromhex(one.old + one.new)) == 40 for one in updates)
    assert outcomes == {"read", "bad-hook-input"}


def test_packets_survive_a_round_trip_and_damage_is_refused_or_read():
    dice, outcomes = random.Random(2), set()
    for _ in range(3000):
        packets = [dice.randbytes(dice.randint(0, 30)).rstrip(b"\n") for _ in range(dice.randint(0, 4))]
        stream = io.BytesIO()
        write_packets(stream, packets)
        assert read_packets(io.BytesIO(stream.getvalue())) == packets
        data = damaged(stream.getvalue(), dice)
        try:
            assert all(packet in data for packet in read_packets(io.BytesIO(data)))
            outcomes.add("read")
        except GateError as error:
            outcomes.add(error.code)
    assert outcomes == {"read", "bad-hook-input"}


@pytest.mark.parametrize(
    "data", [b"", b"0001", b"0003", b"ffff", b"-005x0000", b"0_05x0000", b"0009ab", b"0005a"]
)
def test_malformed_packets_are_refused(data):
    with pytest.raises(GateError, match="could not read"):
        read_packets(io.BytesIO(data))

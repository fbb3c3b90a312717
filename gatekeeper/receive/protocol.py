"""What git sends to hooks: ref updates as lines, and pkt-lines for proc-receive."""

from __future__ import annotations

from gatekeeper.core.text import from_git
from gatekeeper.policy.names import ZERO
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.policy.refs import Update

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

MAX_PACKET = 65520
_HEX = b"0123456789abcdef"


def parse_update(line: bytes) -> Update:
    words = line.split(b" ", 2)
    if len(words) != 3 or not words[2] or b"\0" in words[2] or not all(map(_is_object_id, words[:2])):
        raise _garbled(f"a ref update: {line[:200]!r}")
    return Update(words[0].decode(), words[1].decode(), from_git(words[2]))


def parse_updates(data: bytes) -> list[Update]:
    if not data.endswith(b"\n"):
        raise _garbled("the list of ref updates, which is empty or cut off")
    return [parse_update(line) for line in data[:-1].split(b"\n")]


def read_packets(stream: BinaryIO) -> list[bytes]:
    """The packets up to the next flush, without their line ends."""
    packets: list[bytes] = []
    while (header := stream.read(4)) != b"0000":
        if len(header) != 4 or header.lower().strip(_HEX) or not 4 <= int(header, 16) <= MAX_PACKET:
            raise _garbled(f"a packet header: {header!r}")
        payload = stream.read(int(header, 16) - 4)
        if len(payload) != int(header, 16) - 4:
            raise _garbled("a packet, which is cut off")
        packets.append(payload.removesuffix(b"\n"))
    return packets


def write_packets(stream: BinaryIO, packets: list[bytes]) -> None:
    for packet in packets:
        payload = packet[: MAX_PACKET - 4]
        stream.write(b"%04x%s" % (len(payload) + 4, payload))
    stream.write(b"0000")
    stream.flush()


def _is_object_id(word: bytes) -> bool:
    return len(word) == len(ZERO) and not word.strip(_HEX)


def _garbled(what: str) -> GateError:
    return GateError("bad-hook-input", f"The hook could not read {what}.", Command("doctor"))

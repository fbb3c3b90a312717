"""An entry of `sandbox.allow`, or a place that a program asks for: a name or an address, and perhaps a port."""

from __future__ import annotations

import re
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

WEB_PORTS = {"http": 80, "https": 443}
_ENTRY = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[^:]+?)\.?)(?::(?P<port>[0-9]{1,5}))?")
_NAME = re.compile(r"(?:\*\.(?=.+\.))?[a-z0-9_][a-z0-9_-]*(?:\.[a-z0-9_-]+)*")
_LONGEST_NAME = 253

Address = IPv4Address | IPv6Address


class Host(NamedTuple):
    name: str
    port: int | None = None

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return f"{name}:{self.port}" if self.port else name

    @property
    def address(self) -> Address | None:
        """What the name says by itself, with no look-up."""
        try:
            return ip_address("127.0.0.1" if self.name == "localhost" else self.name)
        except ValueError:
            return None

    @property
    def is_loopback(self) -> bool:
        return bool((address := self.address) and (address.is_loopback or address.is_unspecified))


def parse_host(text: str) -> Host:
    """Raises ValueError."""
    found = _ENTRY.fullmatch(text.strip().lower()[: _LONGEST_NAME * 2])
    if not found or not 0 < int(found["port"] or 1) < 65536:
        raise ValueError(text)
    port = int(found["port"]) if found["port"] else None
    if found["v6"]:
        return Host(str(IPv6Address(found["v6"])), port)
    name = found["name"] if found["name"].isascii() else found["name"].encode("idna").decode()
    if len(name) > _LONGEST_NAME or not _NAME.fullmatch(name):
        raise ValueError(text)
    return Host(name, port)


def host_of(url: str) -> Host | None:
    """With its port. None for anything but a web address."""
    found = re.match(r"(?i)(https?)://(?:[^/?#]*@)?([^/?#*]+)(?:[/?#]|$)", url)
    try:
        host = parse_host(found[2]) if found else None
    except ValueError:
        return None
    return Host(host.name, host.port or WEB_PORTS[found[1].lower()]) if found and host else None


def read_entries(entries: tuple[str, ...]) -> tuple[str, ...]:
    """For gate.toml: refuses what could never admit anything."""
    for entry in entries:
        try:
            host = parse_host(entry)
        except ValueError:
            examples = '"example.com", "*.example.com" or "localhost:5432"'
            raise ValueError(f"must hold hosts, like {examples}; {entry[:80]!r} is not one") from None
        if (address := host.address) and address.is_link_local:
            raise ValueError(f"must not hold {host}: link-local addresses are never admitted")
        if address and not address.is_global and not host.port:
            raise ValueError(f'must give a port with a local address, like "{Host(host.name, 5432)}"')
    return entries

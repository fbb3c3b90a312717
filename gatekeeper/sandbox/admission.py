"""Which hosts and addresses a listed network admits. No I/O."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterable
from ipaddress import IPv4Address, IPv6Address, IPv6Network

from gatekeeper.core.hosts import WEB_PORTS, Address, Host
from gatekeeper.policy.problem import Advice, Command, Problem

REFUSED = "host-refused"
_NAT64 = IPv6Network("64:ff9b::/96")


def entry_for(wanted: Host, entries: Iterable[Host]) -> Host | None:
    """The entry that admits a name and port. One that gives the port comes first, since it admits more."""
    fitting = (entry for entry in entries if _fits(entry, wanted))
    return max(fitting, key=lambda entry: entry.port is not None, default=None)


def may_dial(entry: Host, address: Address, own: Collection[Address]) -> bool:
    """Whether an admitted name may lead to this address. `own` are this machine's."""
    address = _unwrapped(address)
    if address.is_link_local or address.is_multicast:
        return False
    return entry.port is not None or (address.is_global and address not in own)


def not_listed(wanted: Host) -> Problem:
    address = wanted.address
    if address and not may_dial(wanted, address, ()):
        return never_admitted(wanted)
    is_plain = wanted.port in WEB_PORTS.values() and (address is None or address.is_global)
    entry = Host(wanted.name) if is_plain else wanted
    return _refusal(f"The sandbox refused a connection to {entry}, which is not in sandbox.allow.", entry)


def not_public(wanted: Host, address: Address) -> Problem:
    if not may_dial(wanted, address, ()):
        return never_admitted(wanted)
    cause = f"it leads to {address}, and a local address must be listed with its port"
    return _refusal(f"The sandbox refused a connection to {wanted}: {cause}.", wanted)


def never_admitted(wanted: Host) -> Problem:
    cause = "link-local and multicast addresses are never admitted"
    return Problem(REFUSED, f"The sandbox refused a connection to {wanted}: {cause}.")


def host_to_allow(text: str) -> str:
    """The entry that a refusal's advice would add, for a button that does it. Empty for other text."""
    for part in getattr(text, "parts", ()):
        match part:
            case ["gatekeeper", "config", "add", "sandbox.allow", entry]:
                return str(shlex.split(entry)[0])
    return ""


def _refusal(message: str, entry: Host) -> Problem:
    return Problem(REFUSED, message, Advice("To allow it:", Command("config add", "sandbox.allow", entry)))


def _fits(entry: Host, wanted: Host) -> bool:
    if wanted.port not in ([entry.port] if entry.port else WEB_PORTS.values()):
        return False
    return wanted.name.endswith(entry.name[1:]) if entry.name.startswith("*.") else wanted.name == entry.name


def _unwrapped(address: Address) -> Address:
    """An IPv6 address can stand for an IPv4 one."""
    if not isinstance(address, IPv6Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address

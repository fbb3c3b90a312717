"""A listed network: what one sandbox may reach, the ports through which it does, and what was refused.

It knows nothing of the gate's database. Whoever started the program collects its `refusals`.
"""

from __future__ import annotations

import socket
import threading
from collections.abc import Iterable
from functools import partial
from ipaddress import IPv4Address
from itertools import count
from pathlib import Path

from gatekeeper.core.hosts import Address, Host, parse_host
from gatekeeper.core.log import Log
from gatekeeper.policy.problem import Command, GateError, Problem
from gatekeeper.sandbox import admission, dialing, ports
from gatekeeper.sandbox.namespace import PYTHON, Namespace
from gatekeeper.sandbox.package_hosts import package_hosts, package_settings, proxy_overrides

_FIRST_PORT = 61801  # above those that Linux hands out
_FIRST_NAMED = IPv4Address("127.77.0.1")
_MOST_REFUSALS, _MOST_LOGGED = 20, 1000
_LOCAL = "localhost,127.0.0.1,::1"


class ListedNetwork:
    python = PYTHON  # runs the launcher, so the sandbox must show it

    def __init__(self, allow: Iterable[str], user_home: Path, log: Log) -> None:
        self.log = log
        self._refused: dict[str, Problem] = {}  # by name, the newest last
        self._unanswered: Problem | None = None  # the last refusal, unless the provider has spoken since
        self._settings = package_settings(user_home)
        self._allowed = [parse_host(entry) for entry in allow]
        self._implied = package_hosts(self._settings)
        self._providers: list[Host] = []
        self._served: dict[int, ports.Handler] = {}
        self._guard = threading.Lock()
        self._told: set[Problem] = set()
        self._untold: list[Problem] = []
        self._proxy = self.serve(self._attend).number
        for scheme in ("http", "https"):
            dialing.own_proxy(scheme)  # one that cannot be used is an error now, and not in every download

    def admit_providers(self, hosts: Iterable[Host]) -> None:
        self._providers = list(hosts)

    def serve(self, handle: ports.Handler) -> ports.Port:
        """For programs that start from now on."""
        taken = {*self._served, *(host.port for host in self._entries())}
        number = next(number for number in count(_FIRST_PORT) if number not in taken)
        self._served[number] = handle
        return ports.Port(number, lambda: self._served.pop(number, None))

    def variables(self) -> dict[str, str]:
        url = f"http://{ports.LOOPBACK}:{self._proxy}"
        proxies = {"http_proxy": url, "https_proxy": url, "all_proxy": url, "no_proxy": _LOCAL}
        return {
            **proxies,
            **{name.upper(): value for name, value in proxies.items()},
            **proxy_overrides(self._settings, url),
            "NODE_USE_ENV_PROXY": "1",
        }

    def new_namespace(self) -> Namespace:
        return Namespace(self._names())

    def open(self, namespace: Namespace) -> None:
        """Each host that is listed by port gets that port inside, for programs that know of no proxy."""
        names, doors = self._names(), dict[tuple[str, int], ports.Handler]()
        for host in self._by_port():
            is_own = isinstance(host.address, IPv4Address) and not host.address.is_unspecified
            address = names.get(host.name) or (str(host.address) if is_own else ports.LOOPBACK)
            doors[address, host.port or 0] = partial(self._forward, host)
        for number, handle in self._served.items():
            doors[ports.LOOPBACK, number] = partial(self._while_served, number, handle)
        namespace.open(doors, self.log)

    def judge(self, wanted: Host, *, is_proxied: bool = False) -> list[Address]:
        """The addresses that may be dialled. A refusal is noted, and raised."""
        if not (entry := admission.entry_for(wanted, self._entries())):
            raise self._refuse(wanted, admission.not_listed(wanted))
        try:
            found = dialing.look_up(wanted)
        except socket.gaierror:
            if not is_proxied:
                raise
            return []  # behind a proxy, often only the proxy knows names
        own = dialing.own_addresses()
        usable = [address for address in found if admission.may_dial(entry, address, own)]
        if not usable or (is_proxied and usable != found):
            address = next(address for address in found if address not in usable)
            raise self._refuse(wanted, admission.not_public(wanted, address))
        return usable

    def heard_from(self, host: Host | None = None) -> None:
        """With no host, it was the key forwarder's provider."""
        if self._unanswered and (host is None or admission.entry_for(host, self._providers)):
            self._unanswered = None

    def refusal_behind(self, complaint: str) -> Problem | None:
        """The refusal that a program failed on: one that it names, or else one after the provider's last word."""
        named = [problem for name, problem in self._refused.copy().items() if name in complaint]
        return named[-1] if named else self._unanswered

    def tell(self, problem: Problem) -> None:
        with self._guard:
            if problem in self._told or len(self._told) > _MOST_LOGGED:
                return
            self._told.add(problem)
            if len(self._told) <= _MOST_REFUSALS:
                self._untold.append(problem)
            elif len(self._told) == _MOST_REFUSALS + 1:
                more = "The sandbox refused more hosts than can be shown here. The log names them:"
                self._untold.append(Problem(admission.REFUSED, more, Command("log")))
        self.log.warning(f"network.{problem.code}", message=problem.message)

    def refusals(self) -> list[Problem]:
        """Those that have not been taken yet. Each host comes once, until `begin_again`."""
        with self._guard:
            taken, self._untold = self._untold, []
        return taken

    def begin_again(self) -> None:
        with self._guard:
            self._told, self._refused, self._unanswered = set(self._untold), {}, None

    def _refuse(self, wanted: Host, problem: Problem) -> GateError:
        self._unanswered = problem
        if len(self._refused) < _MOST_LOGGED and "." in wanted.name and not wanted.is_loopback:
            self._refused[wanted.name] = problem
        self.tell(problem)
        return problem.error()

    def _entries(self) -> list[Host]:
        return [*self._allowed, *self._implied, *self._providers]

    def _by_port(self) -> list[Host]:
        """Programs are told to go to loopback without the proxy, so an implied one needs its port too."""
        exact = [host for host in self._allowed if "*" not in host.name and ":" not in host.name]
        hosts = [*exact, *(host for host in self._entries() if host.is_loopback)]
        return [host for host in dict.fromkeys(hosts) if host.port]

    def _names(self) -> dict[str, str]:
        names = dict.fromkeys(host.name for host in self._by_port() if not host.address)
        return {name: str(_FIRST_NAMED + index) for index, name in enumerate(names)}

    def _while_served(self, number: int, handle: ports.Handler, connection: socket.socket) -> None:
        if self._served.get(number) == handle:
            handle(connection)

    def _attend(self, connection: socket.socket) -> None:
        from gatekeeper.sandbox import proxy  # many jobs never use it

        proxy.attend(self, connection)

    def _forward(self, host: Host, connection: socket.socket) -> None:
        try:
            addresses = [each for each in dialing.look_up(host) if admission.may_dial(host, each, ())]
            far = dialing.dial(addresses, host.port)
        except OSError as error:
            message = f"{host} is listed, but cannot be reached: {dialing.cause_of(error)}."
            self.tell(Problem("host-unreachable", message, "Check that it is running."))
            return
        with far:
            ports.join(connection, far, lambda: self.heard_from(host))

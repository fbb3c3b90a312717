"""The rules of a listed network, as tables. No connection is made and no name is looked up."""

from ipaddress import ip_address

import pytest

from gatekeeper.core.hosts import Host, parse_host, read_entries
from gatekeeper.core.log import Log
from gatekeeper.sandbox import admission, dialing
from gatekeeper.sandbox.network import ListedNetwork
from gatekeeper.sandbox.package_hosts import USUAL, package_hosts, package_settings
from tests.support.hosts import no_outside_settings  # noqa: F401
from tests.support.sandbox import refusal

OWN = ip_address("93.184.215.14")
PUBLIC = ["93.184.215.15", "2606:2800:21f::1", "::ffff:93.184.215.15", "64:ff9b::93.184.215.15"]
LOCAL = [
    *(
        "127.0.0.1",
        "127.8.9.1",
        "::1",
        "0.0.0.0",
        "::",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "100.64.0.1",
    ),
    *("fd00::1", "::ffff:127.0.0.1", "::ffff:10.1.2.3", "64:ff9b::10.1.2.3", "2002:a01:203::", str(OWN)),
]
NEVER = ["169.254.7.7", "fe80::1", "::ffff:169.254.7.7", "64:ff9b::169.254.7.7", "224.0.0.1", "ff02::1"]


@pytest.mark.parametrize(
    ("entry", "admitted", "refused"),
    [
        (
            "Example.COM",
            "example.com:443 EXAMPLE.com.:80",
            "example.com:22 a.example.com:443 myexample.com:443",
        ),
        ("*.example.com", "a.example.com:443 a.b.example.com:80", "example.com:443 a.example.com.test:443"),
        ("db.example:5432", "db.example:5432", "db.example:443 db.example:5433"),
        ("bücher.example", "xn--bcher-kva.example:443", "bucher.example:443"),
        ("[FD00:0::1]:80", "[fd00::1]:80", "[fd00::2]:80"),
    ],
)
def test_an_entry_admits_its_name_and_ports(entry, admitted, refused):
    entries = [parse_host(entry)]
    assert all(admission.entry_for(parse_host(each), entries) for each in admitted.split())
    assert not any(admission.entry_for(parse_host(each), entries) for each in refused.split())


@pytest.mark.parametrize(("port", "admitted"), [(None, PUBLIC), (443, PUBLIC + LOCAL)])
def test_a_local_address_needs_a_port_and_a_link_local_one_is_never_admitted(port, admitted):
    entry = Host("example.com", port)
    every = PUBLIC + LOCAL + NEVER
    assert [each for each in every if admission.may_dial(entry, ip_address(each), {OWN})] == admitted


@pytest.mark.parametrize(
    "entry",
    [
        *(
            "",
            "*",
            "*.com",
            "a b",
            "https://example.com",
            "example.com/path",
            "example.com:0",
            "a:65536",
            "a.*.b",
        ),
        *("localhost", "10.0.0.5", "10.0.0.0/8", "169.254.7.7:80", "::1", "[nope]:1", "a" * 300, "a\nb"),
    ],
)
def test_an_entry_that_could_admit_nothing_or_everything_is_refused(entry):
    with pytest.raises(ValueError, match=r"^must "):
        read_entries(("example.com", entry))


@pytest.mark.parametrize(
    ("wanted", "leads_to", "offered"),
    [
        ("other.example:443", None, "other.example"),
        ("other.example:22", None, "other.example:22"),
        ("localhost:80", None, "localhost:80"),
        ("[fd00::1]:443", None, "[fd00::1]:443"),
        ("169.254.7.7:80", None, ""),
        ("listed.example:443", "10.1.2.3", "listed.example:443"),
        ("listed.example:443", "169.254.7.7", ""),
    ],
)
def test_a_refusal_is_told_once_and_offers_the_entry_that_admits_it(
    home, monkeypatch, wanted, leads_to, offered
):
    # An unlisted name must not be looked up: the question itself could carry data out.
    monkeypatch.setattr(dialing, "look_up", lambda host: [ip_address(leads_to)])
    network, host = ListedNetwork(["listed.example"], home, Log(str(home / "log"))), parse_host(wanted)
    assert [refusal(network.judge, host).code for _ in range(2)] == ["host-refused"] * 2
    assert [admission.host_to_allow(each.next_step) for each in network.refusals()] == [offered]
    if offered:
        leads_to = leads_to or str(host.address or PUBLIC[0])
        assert ListedNetwork(read_entries((offered,)), home, network.log).judge(host) == [
            ip_address(leads_to)
        ]


def test_a_flood_of_refusals_is_cut_short(home):
    network = ListedNetwork([], home, Log(str(home / "log")))
    for number in range(50):
        refusal(network.judge, Host(f"host{number}.example", 443))
    assert len(network.refusals()) == 21
    assert "host49.example" in (home / "log").read_text()


def test_package_hosts_come_from_the_users_settings(home, monkeypatch):
    lines = [
        "@acme:registry=https://me:pw@npm.example/x",
        "# https://old.example",
        "proxy=http://proxy.example:8",
    ]
    (home / ".npmrc").write_bytes(("\ufeff" + "\r\n".join(lines)).encode())
    monkeypatch.setenv("GOPROXY", "http://localhost:3000,https://go.example|direct")
    found = map(str, package_hosts(package_settings(home))[len(USUAL) :])
    assert sorted(found) == ["go.example:443", "localhost:3000", "npm.example:443"]


@pytest.mark.parametrize(
    ("wanted", "is_proxied"),
    [("a.example", True), ("git.corp.example", False), ("10.1.2.3", False), ("localhost", False)],
)
def test_the_users_own_exceptions_to_their_proxy_hold(wanted, is_proxied):
    env = {"HTTPS_PROXY": "proxy.example:3128", "NO_PROXY": "*.corp.example, 10.0.0.0/8"}
    proxy = dialing.proxy_for("https", Host(wanted, 443), env)
    assert (proxy and proxy.host) == (Host("proxy.example", 3128) if is_proxied else None)

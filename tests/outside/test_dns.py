import time
from contextlib import ExitStack

import pytest

from onlydata.outside.dns import DnsError, Resolver
from onlydata.outside.failures import OfflineError
from onlydata.store.settings import Settings
from tests.fixtures._name_server import NameServer


@pytest.fixture
def resolver(name_server):
    return Resolver(Settings(online=True, dns=name_server.endpoint))


def addresses(resolver, host):
    return resolver.addresses(host, time.monotonic() + 30)


def test_records_come_as_plain_text(name_server, resolver):
    name_server.add("acme.example", MX=["10 MX.Acme.Example.", "0 ."], NS="ns.host.example.")
    assert sorted(resolver.query("acme.example", "MX")) == ["0 .", "10 mx.acme.example"]
    assert resolver.name_servers("ACME.example.") == ["ns.host.example"]


def test_the_strings_of_a_txt_record_are_joined_and_keep_their_case(name_server, resolver):
    key = "v=DKIM1; p=" + "aB" * 200
    name_server.add("acme.example", TXT=[key, "a\0b"])
    assert sorted(resolver.query("acme.example", "TXT")) == ["ab", key]


def test_an_answer_too_long_for_udp_is_fetched_over_tcp(name_server, resolver):
    records = [f"vendor{number}-verification={'x' * 80}" for number in range(40)]
    name_server.add("acme.example", TXT=records)
    assert set(resolver.query("acme.example", "TXT")) == set(records)
    assert name_server.queries == [("acme.example", "TXT")] * 2


def test_an_alias_is_followed_and_can_be_asked_for(name_server, resolver):
    name_server.add("s1.acme.example", CNAME="key.vendor.example.")
    name_server.add("key.vendor.example", TXT="p=abc")
    assert resolver.query("s1.acme.example", "TXT") == ["p=abc"]
    assert resolver.query("s1.acme.example", "CNAME") == ["key.vendor.example"]


@pytest.mark.parametrize("name", ["acme.example", "missing.example", "a..b", "x" * 64 + ".example"])
def test_an_empty_answer_or_a_missing_name_has_no_records(name_server, resolver, name):
    name_server.add("acme.example", A="192.0.2.1")
    assert resolver.query(name, "MX") == []


@pytest.mark.parametrize("failure", ["SERVFAIL", "REFUSED", "silence"])
def test_a_failure_is_unknown_and_not_none(name_server, failure):
    name_server.add("acme.example", fail=failure)
    resolver = Resolver(Settings(online=True, dns=name_server.endpoint), timeout=0.2)
    with pytest.raises(DnsError, match=r"acme\.example\. Try again later"):
        resolver.query("acme.example", "MX")


def test_a_server_that_fails_or_keeps_silent_is_passed_over(name_server, resolver, monkeypatch):
    name_server.add("acme.example", TXT="here")
    with ExitStack() as stack:
        stack.callback((first := NameServer()).stop)
        servers = [("127.0.0.1", int(each.endpoint.split(":")[1])) for each in (first, name_server)]
        monkeypatch.setattr(resolver, "_find_servers", lambda: servers)
        monkeypatch.setattr("onlydata.outside.dns._RESEND_SECONDS", 0.2)
        for failure in ("SERVFAIL", "silence"):
            first.add("acme.example", fail=failure)
            assert resolver.query("acme.example", "TXT") == ["here"]


def test_an_international_name_keeps_its_sharp_s(name_server, resolver):
    name_server.add("xn--strae-oqa.example", TXT="here")
    assert resolver.query("Straße.example", "TXT") == ["here"]


def test_ipv6_is_asked_for_only_when_the_name_exists_without_ipv4(name_server, resolver):
    name_server.add("both.example", A="192.0.2.1", AAAA="2001:db8::1")
    name_server.add("six.example", AAAA="2001:db8::2")
    assert addresses(resolver, "both.example") == ["192.0.2.1"]
    assert addresses(resolver, "six.example") == ["2001:db8::2"]
    assert addresses(resolver, "missing.example") == []
    assert [name for name, kind in name_server.queries if kind == "AAAA"] == ["six.example"]


def test_addresses_are_remembered_but_a_failure_is_not(name_server, resolver):
    name_server.add("acme.example", fail="SERVFAIL")
    with pytest.raises(DnsError):
        addresses(resolver, "acme.example")
    name_server.add("acme.example", A="192.0.2.1")
    assert addresses(resolver, "acme.example") == addresses(resolver, "acme.example")
    assert len(name_server.queries) == 2


def test_nothing_is_asked_offline(name_server):
    with pytest.raises(OfflineError):
        Resolver(Settings(dns=name_server.endpoint)).query("acme.example", "MX")
    assert name_server.queries == []

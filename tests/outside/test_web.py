import gzip
import itertools
import os
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

import pytest
import trustme

from onlydata.errors import InputError
from onlydata.outside.politeness import REQUESTS_AT_ONCE
from onlydata.outside.web import Fetcher, FetchError, OfflineError
from tests.fixtures.internet import Reply, redirect

HOME = "https://acme.example/"
GZIP = {"content-encoding": "gzip"}


def failure_of(fetcher, url=HOME, **options):
    with pytest.raises(FetchError) as failure:
        fetcher.get(url, **options)
    return failure.value


def test_a_page_comes_with_its_redirects_under_an_honest_name(internet, fetcher):
    internet.site("acme.example", default=lambda r: redirect(f"https://www.acme.example{r.path}"))
    internet.site("www.acme.example", {"/": redirect("en#top", 302), "/en": "<h1>Äcme</h1>"})
    page = fetcher.get("HTTP://Acme.Example.", headers={"user-agent": "Chrome", "Accept": "a/b"})
    assert (page.url, page.status) == ("https://www.acme.example/en", 200)
    assert page.text == "<h1>Äcme</h1>"
    assert page.redirects == ("http://acme.example/", "https://www.acme.example/")
    assert all(r.headers["user-agent"].startswith("OnlyDataBot/") for r in internet.requests)
    assert internet.requests[-1].headers["accept"] == "a/b"


def test_an_error_status_is_an_answer(internet, fetcher):
    internet.site("acme.example", {"/list": Reply("", 304, GZIP), "/bug": Reply("x" * 99, 500)})
    statuses = [fetcher.get(HOME + path, max_bytes=9).status for path in ("list", "bug", "gone")]
    assert statuses == [304, 500, 404]


def test_an_international_name_and_path_are_encoded(internet, fetcher):
    internet.site("xn--strae-oqa.example", {"/%C3%BCber%20uns": "Hallo"})
    assert fetcher.get("https://straße.example/über uns").text == "Hallo"


def test_offline_nothing_is_sent(internet):
    internet.site("acme.example", {"/": "Acme"})
    with Fetcher(internet.settings(online=False)) as fetcher:
        for call in (fetcher.get, fetcher.robots):
            with pytest.raises(OfflineError, match="--online"):
                call(HOME)
    assert internet.requests == internet.name_server.queries == []


def test_only_a_missing_name_is_certain(internet, fetcher):
    internet.dns("broken.example", fail="SERVFAIL")
    internet.dns("mail-only.example", MX="10 mx.acme.example")
    internet.site("acme.example", {"/": redirect("https://gone.example/"), "/drop": None})
    for host in ("gone.example", "mail-only.example"):
        missing = failure_of(fetcher, f"https://{host}/")
        assert (missing.kind, missing.is_certain) == ("no_such_domain", True)
    for url in ("https://broken.example/", HOME + "drop", HOME):
        unknown = failure_of(fetcher, url)
        assert (unknown.kind, unknown.is_certain) == ("unreachable", False)
    assert (unknown.url, unknown.redirects) == ("https://gone.example/", (HOME,))


def test_a_private_address_is_refused_at_every_hop(internet, fetcher):
    private = internet.private_address
    internet.site("intranet.example", {"/": "secret"}, private=True)
    internet.dns("alias.example", CNAME="intranet.example")
    internet.dns("mixed.example", A=[internet.address, private])
    high, low = divmod(int(ip_address(private)), 2**16)
    internet.dns("mapped.example", AAAA=f"::ffff:{high:x}:{low:x}")
    hosts = ["intranet.example", "alias.example", "mixed.example", "mapped.example"]
    targets = [f"http://{host}/" for host in [*hosts, private, f"[::ffff:{private}]"]]
    internet.site("acme.example", {f"/{n}": redirect(url) for n, url in enumerate(targets)})
    internet.site("sly.example", {"/robots.txt": redirect(targets[0])})
    for url in [*targets, *(f"{HOME}{n}" for n in range(len(targets))), "https://sly.example/"]:
        assert failure_of(fetcher, url).kind == "not_public"
    assert {request.host for request in internet.requests} == {"acme.example", "sly.example"}


def test_a_name_that_turns_private_is_not_followed_there(internet, fetcher):
    def rebind(_request):
        internet.dns("acme.example", A=internet.private_address)
        return Reply("", 404, {"connection": "close"})

    internet.site("acme.example", {"/robots.txt": rebind, "/": "Acme"})
    assert fetcher.get(HOME).text == "Acme"
    assert internet.name_server.queries == [("acme.example", "A")]


def test_loopback_is_refused_unless_allowed(internet):
    internet.site("acme.example", {"/": "Acme"})
    with Fetcher(internet.settings(allow_networks="")) as fetcher:
        assert "ONLYDATA_ALLOW_NETWORKS" in str(failure_of(fetcher))
    assert internet.requests == []


def test_redirects_end(internet, fetcher):
    site = internet.site("acme.example", {"/": redirect("/"), "/f": redirect("file:///notes.txt")})
    assert "redirects more than 10" in str(failure_of(fetcher))
    assert site.paths.count("/") == 11
    assert failure_of(fetcher, HOME + "f").kind == "bad_url"


def test_certificates_are_checked_for_each_name(internet, fetcher, tmp_path):
    acme = internet.site("acme.example", {"/": "Acme"})
    internet.site("other.example", {"/": "Other"}).tls = acme.tls
    assert fetcher.get(HOME).ok
    assert "mismatch" in str(failure_of(fetcher, "https://other.example/"))
    assert fetcher.get("http://other.example/").text == "Other"
    trustme.CA().cert_pem.write_to_path(tmp_path / "ca.pem")
    with Fetcher(internet.settings(ssl_cert_file=tmp_path / "ca.pem")) as stranger:
        assert "CERTIFICATE_VERIFY_FAILED" in str(failure_of(stranger))
    with pytest.raises(InputError, match="SSL_CERT_FILE"):
        Fetcher(internet.settings(ssl_cert_file=tmp_path / "missing.pem"))


def test_another_process_reaches_the_sites_and_ignores_proxies(internet):
    internet.site("acme.example", {"/": "Acme"})
    proxies = dict.fromkeys(["HTTPS_PROXY", "ALL_PROXY"], f"http://{internet.private_address}")
    program = (
        "from onlydata.outside.web import Fetcher; from onlydata.store.settings import Settings;"
        f"print(Fetcher(Settings()).get({HOME!r}).text)"
    )
    env = os.environ | internet.env() | proxies
    assert subprocess.check_output([sys.executable, "-c", program], env=env, text=True) == "Acme\n"


def test_the_size_limit_counts_unpacked_bytes(internet, fetcher):
    bomb = gzip.compress(bytes(2**20)) * 200
    pages = {
        "/fits": Reply(gzip.compress(b"a" * 500) * 2, headers=GZIP),
        "/bomb": Reply(bomb, headers=GZIP),
        "/endless": Reply(itertools.repeat(b"a" * 4096)),
    }
    internet.site("acme.example", pages)
    assert fetcher.get(HOME + "fits", max_bytes=1000).body == b"a" * 1000
    assert failure_of(fetcher, HOME + "fits", max_bytes=999).kind == "too_large"
    assert failure_of(fetcher, HOME + "endless").kind == "too_large"
    start = fetcher.get(HOME + "endless", max_bytes=10, truncate=True)
    assert (start.body, start.is_truncated) == (b"a" * 10, True)
    tracemalloc.start()
    kind = failure_of(fetcher, HOME + "bomb", max_bytes=2**20).kind
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert kind == "too_large"
    assert peak < 20 * 2**20


@pytest.mark.parametrize(
    "reply",
    [
        Reply(gzip.compress(b"Acme" * 99)[:-12], headers=GZIP),
        Reply(gzip.compress(gzip.compress(b"Acme")), headers={"content-encoding": "gzip, gzip"}),
        Reply("Acme", headers={"content-length": 99, "connection": "close"}),
    ],
)
def test_a_broken_body_is_no_page(internet, fetcher, reply):
    internet.site("acme.example", {"/": reply})
    assert failure_of(fetcher).kind == "unreachable"


def test_the_deadline_covers_the_whole_call(internet, fetcher):
    def drip():
        while True:
            time.sleep(0.02)
            yield b"a"

    slow_hop = Reply("", 302, {"location": "/hops"}, delay=0.1)
    internet.site("acme.example", {"/": Reply(delay=60), "/drip": Reply(drip()), "/hops": slow_hop})
    for path in ("", "drip", "hops"):
        failure = failure_of(fetcher, HOME + path, timeout=0.3)
        assert (failure.kind, failure.is_certain) == ("timeout", False)


def test_threads_share_a_few_connections_one_look_up_and_one_robots_file(internet, fetcher):
    together = threading.Barrier(REQUESTS_AT_ONCE, timeout=20)

    def when_all_are_here(request):
        together.wait()
        return request.path

    site = internet.site("acme.example", {"/robots.txt": ""}, default=when_all_are_here)
    paths = [f"/{number}" for number in range(REQUESTS_AT_ONCE * 6)]
    with ThreadPoolExecutor(len(paths)) as pool:
        assert list(pool.map(lambda path: fetcher.get(HOME + path[1:]).text, paths)) == paths
    assert len({request.client for request in site.requests}) == REQUESTS_AT_ONCE
    assert site.paths.count("/robots.txt") == len(internet.name_server.queries) == 1


def test_a_kept_connection_that_was_closed_is_replaced(internet, fetcher):
    answers = iter([None, "Acme"])
    internet.site("acme.example", {"/": lambda _: next(answers)})
    assert fetcher.get(HOME).text == "Acme"


@pytest.mark.parametrize("retry_after", ["120", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_site_that_asks_for_a_pause_gets_one(internet, fetcher, retry_after):
    site = internet.site("acme.example", {"/": Reply("", 429, {"retry-after": retry_after})})
    assert failure_of(fetcher).kind == failure_of(fetcher, HOME + "about").kind == "blocked"
    assert site.paths == ["/robots.txt", "/"]


def test_a_challenge_is_not_a_page(internet, fetcher):
    internet.site("acme.example", default=Reply("Wait", 403, {"cf-mitigated": "challenge"}))
    failure = failure_of(fetcher)
    assert (failure.kind, failure.is_certain) == ("blocked", False)

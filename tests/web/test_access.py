import json
import re
import signal

import httpx
import pytest
from fastapi import HTTPException

from onlydata_server.web.limits import MAX_BODY_BYTES, RateLimit

RUNS = "/api/tools/list_runs"


def csrf(browser):
    return re.search(r'name="csrf" value="(\w+)"', browser.get("/signin").text)[1]


def sign_in(browser, token, **more):
    return browser.post("/signin", data={"csrf": csrf(browser), "token": token, **more})


def is_signed_in(browser):
    return browser.post(RUNS, headers={"X-CSRF-Token": csrf(browser)}).status_code == 200


def test_a_token_is_shown_once_stored_hashed_and_revoked_at_once(cli, graph, served):
    token = cli("token", "create", " Ada  L ", "--role", "reader", "--json").json["token"]
    client, browser = served.client(token=token), served.client()
    sign_in(browser, f" {token}\n")
    assert client.post(RUNS).status_code == 200
    assert is_signed_in(browser)
    stored = str(graph.sql("SELECT t::text, s::text FROM od_tokens t, od_sessions s"))
    listed = cli("token", "list").out
    assert "Ada L" in listed
    for secret in (token, browser.cookies["onlydata"]):
        assert secret not in stored + listed
        assert secret.encode().hex() not in stored
    assert "Revoke it" in cli("token", "create", "ada l", "--role", "curator").err
    assert cli("token", "create", " ", "--role", "curator").status == 2

    assert cli("token", "revoke", "ada l").status == 0
    refused = client.get("/api/graph/stats")
    assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
    assert not is_signed_in(browser)
    assert cli("token", "revoke", "ada l").status == 2
    again = cli("token", "create", "Ada L", "--role", "reader", "--json").json["token"]
    assert cli("token", "revoke", again, "--json").json["name"] == "Ada L"


def test_signing_in_replaces_the_cookie_and_signing_out_ends_it(served):
    browser = served.client()
    assert sign_in(browser, "od_wrong").status_code == 401
    planted = browser.cookies["onlydata"]
    token = served.token("reader")
    answer = sign_in(browser, token, next="/lists/x?q=1")
    assert answer.headers["location"] == "/lists/x?q=1"
    assert "HttpOnly" in answer.headers["set-cookie"]
    assert "SameSite=lax" in answer.headers["set-cookie"]
    session = browser.cookies["onlydata"]
    assert session not in (planted, token)

    browser.post("/signout", data={"csrf": csrf(browser)})
    assert "onlydata" not in browser.cookies
    browser.cookies["onlydata"] = session
    assert not is_signed_in(browser)
    for elsewhere in ("//other.example", "/\\other.example", "https://other.example", "/\t/x"):
        assert sign_in(served.client(), token, next=elsewhere).headers["location"] == "/"


def test_a_link_signs_one_browser_in_until_it_expires(graph, served):
    link, first, second = served.sign_in_link(), served.client(), served.client()
    second.cookies["onlydata"] = link.rpartition("/")[2]
    assert not is_signed_in(second)
    assert first.get(link).status_code == 303
    assert is_signed_in(first)
    assert served.client().get(link).status_code == 401
    late = served.sign_in_link()
    graph.sql("UPDATE od_sessions SET expires_at = now() RETURNING 1")
    assert served.client().get(late).status_code == 401
    assert not is_signed_in(first)


def test_a_cookie_alone_changes_nothing(served):
    browser, other = served.client(), served.client()
    browser.get(served.sign_in_link())
    for path in ("/api/tools/save_dataset", "/mcp", "/signout", "/signin"):
        for form in ({}, {"csrf": csrf(other)}, {"csrf": "é"}):
            answer = browser.post(path, data=form)
            assert (answer.status_code, "CSRF" in answer.text) == (403, True)
    assert is_signed_in(browser)
    assert other.post("/signin", data={"token": served.token("reader")}).status_code == 403


def test_host_and_origin_are_checked(db, serving):
    with serving(db, public_url="https://data.example:443") as served:
        client = served.client("reader")
        for headers, status in [
            ({"Host": "localhost:8000"}, 200),
            ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
            ({"Host": "Data.Example", "Origin": "https://data.example"}, 200),
            ({"Origin": served.url}, 200),
            ({"Host": "other.example"}, 421),
            ({"Host": "localhost.other.example"}, 421),
            ({"Host": "other.example/@localhost"}, 421),
            ({"Origin": "https://other.example"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": "null"}, 403),
        ]:
            assert client.post(RUNS, headers=headers).status_code == status, headers
            if status != 200:
                assert client.post("/mcp", headers=headers).status_code == status
        page = served.client().get("/signin", headers={"Host": "data.example"})
        assert re.match("__Host-onlydata=.*Secure", page.headers["set-cookie"])
        assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


def test_only_static_files_may_be_kept(served):
    client = served.client()
    assert client.get("/api/graph/stats").headers["cache-control"] == "no-store"
    assert client.get("/static/site.css").headers["cache-control"] == "no-cache"


def test_a_body_over_the_limit_is_refused_however_it_is_sent(served):
    client = served.client()
    assert client.post("/api/tools/search", content=b"{}".ljust(MAX_BODY_BYTES)).status_code == 200
    body = b"{}".ljust(MAX_BODY_BYTES + 1)
    for path in ("/api/tools/search", "/mcp"):
        for content in (body, iter([body])):
            answer = client.post(path, content=content)
            assert (answer.status_code, "4 MiB" in answer.json()["error"]) == (413, True)


def test_each_token_and_address_has_its_own_rate(db, serving):
    with serving(db, requests_a_minute=2) as served:
        guesser = served.client(token="od_guess")
        assert [guesser.post(RUNS).status_code for _ in range(3)] == [401, 401, 429]
        refused = served.client().get("/api/graph/stats")
        assert f"Try again in {refused.headers['retry-after']} s" in refused.json()["error"]
        assert served.client().get("/healthz").status_code == 200
        for reader in (served.client("reader"), served.client("reader")):
            assert [reader.post(RUNS).status_code for _ in range(3)] == [200, 200, 429]


def test_requests_are_earned_back_but_not_saved_up():
    times = iter([0, 0, 0, 30, 9000, 9000, 9000])
    limit = RateLimit(2, clock=lambda: next(times))
    for allowed in (2, 3):
        for _ in range(allowed):
            limit.spend("ada")
        with pytest.raises(HTTPException, match="Try again in 30 s"):
            limit.spend("ada")


def test_the_command_serves_on_loopback_and_prints_a_link(start_command, database_url, cli):
    process = start_command("serve", "--port", "0", "--json", ONLYDATA_DATABASE_URL=database_url)
    printed = json.loads(b"".join(process.stdout.readline() for _ in range(4)))
    host, _, port = printed["url"].rpartition(":")
    assert host == "http://127.0.0.1"
    with httpx.Client(base_url=printed["url"], trust_env=False, timeout=60) as browser:
        browser.get(printed["sign_in"])
        assert is_signed_in(browser)
    second = cli("serve", "--port", port)
    assert (second.status, "already in use" in second.err) == (2, True)
    process.send_signal(signal.SIGINT)
    assert b"Traceback" not in process.communicate(timeout=30)[1]

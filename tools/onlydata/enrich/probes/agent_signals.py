"""Looking for each sign that a site is ready for agents, on its main host and four subdomains."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from urllib.parse import urljoin, urlsplit

from onlydata.enrich.probes import agent_files as files
from onlydata.enrich.probes.home_page import Visit
from onlydata.enrich.probes.host_files import ABSENT, Finding, Host, best_of
from onlydata.enrich.probes.robots_txt import RobotsTxt, read_robots_txt
from onlydata.outside.web import Fetcher

SUBDOMAINS = ("developer", "developers", "docs", "api")
SITE_SECONDS = 90.0
# A catalog or a robots.txt may list thousands.
_MAX_LINKS = 3

Findings = dict[str, Finding]


@dataclass(frozen=True, slots=True)
class Survey:
    findings: Findings
    # The subdomains that exist but could not be asked, each with the cause.
    unchecked: dict[str, str]


def survey(fetcher: Fetcher, home: Visit, domain: str) -> Survey:
    """`home` is a live visit. Raises FetchError if its robots.txt can no longer be read."""
    deadline = time.monotonic() + SITE_SECONDS
    parts = urlsplit(home.url)
    port = f":{parts.port}" if parts.port else ""
    others = [name for label in SUBDOMAINS if (name := f"{label}.{domain}") != parts.hostname]

    def ask_subdomain(name: str) -> Findings | str:
        host = Host(fetcher, f"{parts.scheme}://{name}{port}/", deadline)
        if host.fault and host.fault.kind == "no_such_domain":
            return {}
        # A robots.txt that forbids other paths may still allow these.
        if host.fault and host.fault.kind != "robots":
            return host.fault.cause
        return _agent_findings(host)

    with ThreadPoolExecutor(len(others)) as pool:
        pending = pool.map(ask_subdomain, others)
        main = Host(fetcher, home.url, deadline)
        findings = _agent_findings(main) | _web_findings(fetcher, main, home)
        answers = dict(zip(others, pending, strict=True))
    for answer in answers.values():
        if isinstance(answer, dict):
            findings |= {name: best_of([findings[name], found]) for name, found in answer.items()}
    return Survey(findings, {name: a for name, a in answers.items() if isinstance(a, str)})


def _web_findings(fetcher: Fetcher, host: Host, home: Visit) -> Findings:
    page = fetcher.robots(home.url).page
    robots = read_robots_txt(page.text) if page.ok else None
    is_withheld = page.status in (401, 403) and not host.says_missing(page.status)
    no_robots = Finding("unknown", page.url, f"It answers {page.status}") if is_withheld else ABSENT
    listed = robots.sitemaps[:_MAX_LINKS] if robots else []
    usual = urljoin(home.url, "/sitemap.xml")
    return {
        "https": Finding("present", home.url) if home.url.startswith("https:") else ABSENT,
        "robots_txt": Finding("present", page.url) if robots else no_robots,
        "sitemap": host.first(dict.fromkeys([*listed, usual]), files.is_sitemap),
        "json_ld": Finding("present", home.url) if home.document.json_ld else ABSENT,
        "ai_crawler_rules": _ai_rules(robots, page.url) if robots else no_robots,
    }


def _ai_rules(robots: RobotsTxt, url: str) -> Finding:
    signals = [f"{name}={value}" for name, value in robots.content_signals.items()]
    named = ", ".join([*robots.ai_crawlers, *signals])
    return Finding("present", url, named) if named else ABSENT


def _agent_findings(host: Host) -> Findings:
    """Two requests at a time: each further one costs a TLS handshake and a thread."""
    with ThreadPoolExecutor(1) as pool:
        listed = pool.submit(lambda: _mcp(host) | _apis(host))
        findings = {name: host.first(*wanted) for name, wanted in _PLAIN_FILES.items()}
        findings["markdown"] = host.negotiates("text/markdown", files.is_not_html)
    return findings | listed.result()


_PLAIN_FILES: dict[str, tuple[list[str], Callable[[str], bool]]] = {
    "llms_txt": (["/llms.txt"], files.is_markdown),
    "llms_full_txt": (["/llms-full.txt"], files.is_markdown),
    "a2a_card": (["/.well-known/agent-card.json", "/.well-known/agent.json"], files.is_agent_card),
    "skills_index": (
        ["/.well-known/agent-skills/index.json", "/.well-known/skills/index.json"],
        files.is_skills_index,
    ),
    "ai_plugin": (["/.well-known/ai-plugin.json"], files.is_ai_plugin),
}
_MCP_CARDS = ["/.well-known/mcp/server-card.json", "/.well-known/mcp.json"]
_MCP_CATALOGS = ["/.well-known/ai-catalog.json", "/.well-known/mcp/catalog.json"]
_OPENAPI = ["/openapi.json", "/openapi.yaml", "/swagger.json", "/api/openapi.json", "/v3/api-docs"]


def _mcp(host: Host) -> Findings:
    def through(path: str) -> Finding:
        catalog, text = host.look(path, files.mcp_card_links)
        if catalog.status != "present":
            return catalog
        return host.first(files.mcp_card_links(text)[:_MAX_LINKS], files.is_mcp_card, catalog.url)

    card = host.first(_MCP_CARDS, files.is_mcp_card)
    return {"mcp": best_of(chain([card], map(through, _MCP_CATALOGS)))}


def _apis(host: Host) -> Findings:
    catalog, text = host.look("/.well-known/api-catalog", files.is_api_catalog)
    listed = files.api_description_links(text)[:_MAX_LINKS]
    spec = host.first([*listed, *_OPENAPI], files.is_openapi, catalog.url if listed else None)
    return {"api_catalog": catalog, "openapi": spec}

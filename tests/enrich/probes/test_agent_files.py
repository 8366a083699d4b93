import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onlydata.enrich.probes import agent_files as files
from onlydata.enrich.probes.robots_txt import read_robots_txt

JSON_CHECKS = [
    files.is_openapi,
    files.is_mcp_card,
    files.mcp_card_links,
    files.is_agent_card,
    files.is_skills_index,
    files.is_api_catalog,
    files.api_description_links,
    files.is_ai_plugin,
]


@pytest.mark.parametrize(
    ("text", "is_real"),
    [
        ("# Acme", True),
        ("Acme\r\n====\r\n", True),
        ("> Anvils.\n\n- [Docs](/docs.md)", True),
        ("<!-- generated -->\n# Acme\n<div>Anvils</div>", True),
        ("# Acme\nAllow: everyone may read this.\n- [Docs](/docs.md)", True),
        ("# robots.txt\nUser-agent: *\nAllow: /", False),
        ("# 404 Not Found", False),
        ("# 404: Page Not Found\r\n[Home](/)", False),
        ("<!-- a -->\n<!DOCTYPE html>\n# Acme", False),
        ("<main><style>\n# Acme\n</style></main>", False),
        ('{"error": "see [docs](/docs)"}', False),
        ("OK", False),
        ("", False),
    ],
)
def test_markdown(text, is_real):
    assert files.is_markdown(text) is is_real


@pytest.mark.parametrize(
    ("check", "document", "is_real"),
    [
        (files.is_sitemap, "<?xml version='1.0'?>\n<!-- a -->\n<s:sitemapindex>", True),
        (files.is_sitemap, "<html><body><urlset>", False),
        (files.is_sitemap, "<Error><Code>NoSuchKey</Code></Error>", False),
        (files.is_openapi, {"swagger": "2.0", "info": {}}, True),
        (files.is_openapi, {"openapi": "3.0.0"}, False),
        (files.is_openapi, {"openapi": "see /docs", "info": {}}, False),
        (files.is_openapi, "<html>\nopenapi: 3.0.0\ninfo:", False),
        (files.is_mcp_card, {"name": "acme", "remotes": []}, False),
        (files.is_agent_card, {"name": "A", "skills": [], "supportedInterfaces": [{}]}, True),
        (files.is_agent_card, {"name": "A", "url": "https://acme.example"}, False),
        (files.is_skills_index, {"skills": []}, False),
        (files.is_skills_index, {"skills": [{"name": "forge"}]}, False),
        (files.is_api_catalog, {"linkset": []}, False),
        (files.is_ai_plugin, {"schema_version": "v1", "name_for_model": "acme"}, False),
    ],
)
def test_a_file_needs_the_parts_that_its_format_requires(check, document, is_real):
    assert check(document if isinstance(document, str) else json.dumps(document)) is is_real


KEYS = st.sampled_from(
    ["name", "url", "skills", "remotes", "entries", "type", "linkset", "service-desc", "href"]
)
DOCUMENTS = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "x", files.MCP_CARD_TYPE]),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(DOCUMENTS, st.integers(0, 200))
def test_json_of_any_shape_cut_anywhere_is_judged_without_a_crash(document, length):
    for check in JSON_CHECKS:
        verdict = check(json.dumps(document)[:length])
        assert isinstance(verdict, bool) or all(isinstance(link, str) for link in verdict)


@pytest.mark.parametrize(
    ("text", "crawlers", "signals"),
    [
        ("User-agent: *\nDisallow: /gptbot # ClaudeBot", [], {}),
        ("# User-agent: GPTBot\nUser-agent: *\nDisallow:", [], {}),
        ("USER-AGENT: gptbot\rUser-agent: CCBot/2.0\rAllow: /", ["ccbot", "gptbot"], {}),
        ("User-agent: *\nContent-Signal: search=yes", [], {}),
        (
            "User-agent: *\nContent-Signal: search=yes, ai-train=no\nAllow: /\n"
            "User-agent: ClaudeBot\nDisallow: /\nUser-agent: *\nDisallow: /admin",
            ["claudebot"],
            {"ai-train": "no"},
        ),
    ],
)
def test_rules_for_ai_crawlers(text, crawlers, signals):
    robots = read_robots_txt(text)
    assert (robots.ai_crawlers, robots.content_signals) == (crawlers, signals)


@pytest.mark.parametrize("text", ["", "# Nothing here", "<html><pre>\nUser-agent: *\nAllow: /"])
def test_what_is_no_robots_txt(text):
    assert read_robots_txt(text) is None

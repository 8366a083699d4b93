"""What a robots.txt declares. Obeying it is the fetcher's job."""

import re
from dataclasses import dataclass

from onlydata.enrich.probes.agent_files import is_markup
from onlydata.identity.text import word_set

AI_CRAWLERS = word_set("""
    gptbot claudebot ccbot bytespider meta-externalagent google-extended applebot-extended
    oai-searchbot claude-searchbot perplexitybot chatgpt-user claude-user perplexity-user
""")

_DIRECTIVE = re.compile(r"\s*([A-Za-z-]+)\s*:([^#]*)")
_AI_SIGNAL = re.compile(r"\b(ai-input|ai-train)\s*=\s*(yes|no)\b", re.I)


@dataclass(frozen=True, slots=True)
class RobotsTxt:
    sitemaps: list[str]
    # Those that have a rule of their own, whether it lets them in or not.
    ai_crawlers: list[str]
    content_signals: dict[str, str]


def read_robots_txt(text: str) -> RobotsTxt | None:
    """None if the text is not a robots.txt, or declares nothing."""
    directives = [
        (found[1].lower(), found[2].strip())
        for found in map(_DIRECTIVE.match, text.splitlines())
        if found
    ]
    if is_markup(text) or not any(name in ("user-agent", "sitemap") for name, _ in directives):
        return None
    named: set[str] = set()
    ruled: set[str] = set()
    signals: dict[str, str] = {}
    for name, value in directives:
        if name == "user-agent":
            named.add(value.partition("/")[0].lower())
        elif name in ("allow", "disallow", "crawl-delay"):
            ruled |= named & AI_CRAWLERS
            named.clear()
        elif name == "content-signal":
            signals.update(_AI_SIGNAL.findall(value.lower()))
    sitemaps = [value for name, value in directives if name == "sitemap" and value]
    return RobotsTxt(sitemaps, sorted(ruled), signals)

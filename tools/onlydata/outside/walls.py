"""Telling a bot challenge from a page. We never try to pass one."""

from onlydata.outside.answers import Page

_CHALLENGE_HEADERS = {"cf-mitigated": "Cloudflare", "x-vercel-mitigated": "Vercel"}
# Ordinary pages carry these vendors' scripts too, so they count only in a refusal.
_REFUSALS = (403, 429, 503)
_MARKS = {
    b"captcha-delivery.com": "DataDome",
    b"px-captcha": "PerimeterX",
    b"_cf_chl_opt": "Cloudflare",
}


def wall_of(page: Page) -> str | None:
    """Return the vendor of the challenge that stands in place of the page, if one does."""
    headers = page.headers
    for name, vendor in _CHALLENGE_HEADERS.items():
        if headers.get(name, "").lower() == "challenge":
            return vendor
    if "x-amzn-waf-action" in headers:
        return "AWS WAF"
    if page.status not in _REFUSALS:
        return None
    if page.status == 403 and "akamaighost" in headers.get("server", "").lower():
        return "Akamai"
    if "x-iinfo" in headers:
        return "Imperva"
    return next((vendor for mark, vendor in _MARKS.items() if mark in page.body), None)

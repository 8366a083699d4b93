"""Who stands behind a mail host, an SPF include or a DKIM selector."""

from typing import Literal

ProviderKind = Literal["mailbox", "gateway", "forwarder"]

_MX_SUFFIXES: dict[ProviderKind, dict[str, str]] = {
    "mailbox": {
        "Google": "google.com googlemail.com",
        "Microsoft": "outlook.com outlook.cn mx.microsoft",
        "Zoho": "zoho.com zoho.eu zoho.in",
        "Fastmail": "messagingengine.com",
        "Proton": "protonmail.ch",
        "Apple": "icloud.com",
        "GoDaddy": "secureserver.net",
        "Rackspace": "emailsrvr.com",
    },
    "gateway": {
        "Proofpoint": "pphosted.com ppe-hosted.com",
        "Mimecast": "mimecast.com",
        "Cisco": "iphmx.com",
        "Barracuda": "barracudanetworks.com",
        "Symantec": "messagelabs.com",
        "Sophos": "sophos.com",
        "Trend Micro": "trendmicro.com",
        "Hornetsecurity": "hornetsecurity.com",
        "AppRiver": "arsmtp.com",
        "FireEye": "fireeyecloud.com",
    },
    "forwarder": {
        "Cloudflare": "mx.cloudflare.net",
        "Amazon SES": "amazonaws.com amazonses.com",
        "ImprovMX": "improvmx.com",
        "Namecheap": "registrar-servers.com",
    },
}

MAILBOX_BY_SPF_INCLUDE = {
    "spf.protection.outlook.com": "Microsoft",
    "_spf.google.com": "Google",
}

# Keys cannot be listed, so these are tried. A selector of a mailbox provider hints at it.
MAILBOX_BY_DKIM_SELECTOR: dict[str, str | None] = {
    "google": "Google",
    "selector1": "Microsoft",
    "selector2": "Microsoft",
    "fm1": "Fastmail",
    "fm2": "Fastmail",
    "fm3": "Fastmail",
    "protonmail": "Proton",
    "k1": None,
    "s1": None,
    "default": None,
}


def provider_of(host: str) -> tuple[str, ProviderKind] | None:
    """Whole labels are compared: `notgoogle.com` is not Google."""
    for kind, providers in _MX_SUFFIXES.items():
        for name, suffixes in providers.items():
            if any(f".{host}".endswith(f".{suffix}") for suffix in suffixes.split()):
                return name, kind
    return None

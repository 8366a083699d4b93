"""The apostrophe that stops a spreadsheet from running a CSV cell as a formula."""

import re

# Text that already looks guarded is guarded again, so that `unguard` is an exact inverse.
_NEEDS_GUARD = re.compile(r"[' ]*[=+\-@＝＋－＠\t\r\n]")


def guard(text: str) -> str:
    return "'" + text if _NEEDS_GUARD.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _NEEDS_GUARD.match(text) else text

"""Phone numbers, compared without knowing their country."""

import re

LOCAL_DIGITS = 7
_MOST_DIGITS = 15
_END_OF_NUMBER = re.compile(r"[,;|]|\s(?:or|/)\s(?=.{9})|\.0$", re.I)
_EXTENSION = re.compile(r"(?:x|ext\w*\.?|#)[\s:]*(\d+)\s*$", re.I)
_NOT_DIGITS = re.compile(r"\(0\)|\D")
_PUNCTUATION = str.maketrans("", "", " ()+-.")
_FILLERS = ("1234567", "123456789", "1234567890")


def phone_key(text: str | None) -> str | None:
    """The digits of the first number without leading zeros, then `x` and any extension."""
    if not text:
        return None
    digits, extension = text.translate(_PUNCTUATION), None
    if not digits.isdecimal() or "(0)" in text or text.endswith(".0"):
        extension = _EXTENSION.search(text)
        number = _END_OF_NUMBER.split(text[: extension.start()] if extension else text)[0]
        digits = _NOT_DIGITS.sub("", number)
    digits = digits.lstrip("0")
    if not LOCAL_DIGITS <= len(digits) <= _MOST_DIGITS:
        return None
    if len(set(digits[-LOCAL_DIGITS:])) == 1 or digits in _FILLERS:
        return None
    return f"{digits}x{extension[1]}" if extension else digits


def local_number(key: str) -> str:
    """The part that every spelling of the number has."""
    return key.partition("x")[0][-LOCAL_DIGITS:]


def same_phone(a_key: str, b_key: str) -> bool:
    """Tell whether two keys agree in all that both give: country, area, number, extension."""
    a, _, a_extension = a_key.partition("x")
    b, _, b_extension = b_key.partition("x")
    if a_extension and b_extension and a_extension != b_extension:
        return False
    return a.endswith(b) or b.endswith(a)

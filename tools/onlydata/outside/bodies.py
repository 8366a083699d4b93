"""Reading a response's body within a limit, and decoding it as a browser would."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterable
from contextlib import suppress
from email.message import Message

from bs4.dammit import EncodingDetector

from onlydata.outside.failures import FetchError

_GZIP_OVERHEAD = 1024
# Browsers read the first two as Windows-1252, and the next as their supersets.
_AS_BROWSERS_READ = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
# Python has codecs that are no character set, and some of them are slow or yield surrogates.
_NOT_CHARSETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7", "undefined"}


def read_body(chunks: Iterable[bytes], content_encoding: str, limit: int) -> bytes:
    """Return at most `limit` + 1 decompressed bytes, so that the caller can see an excess."""
    coding = content_encoding.strip().lower()
    raw_limit = limit + limit // 100 + _GZIP_OVERHEAD
    raw = bytearray()
    for chunk in chunks:
        raw += chunk
        if len(raw) > raw_limit:
            break
    if not raw or coding in ("", "identity", "none", "utf-8"):
        return bytes(raw[: limit + 1])
    if coding not in ("gzip", "x-gzip"):
        raise FetchError("unreachable", f"The answer is packed as {coding[:40]!r}, not as gzip")
    return gunzip(bytes(raw), limit + 1)


def gunzip(packed: bytes, size: int) -> bytes:
    """Return the first `size` bytes, and unpack no more than those."""
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(packed)).read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise FetchError("unreachable", "The answer's gzip data is broken") from error


def decode(body: bytes, content_type: str) -> str:
    body, marked = EncodingDetector.strip_byte_order_mark(body)
    header = Message()
    header["content-type"] = content_type
    in_page = EncodingDetector.find_declared_encoding(body[:4096], is_html=True)
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    in_page = "utf-8" if in_page and in_page.startswith("utf-16") else in_page
    for label in filter(None, (marked, header.get_content_charset(), in_page)):
        with suppress(LookupError, ValueError):
            name = codecs.lookup(label).name
            if name not in _NOT_CHARSETS:
                return body.decode(_AS_BROWSERS_READ.get(name, name), errors="replace")
    try:
        # A body that was cut at a limit may end inside a character.
        return codecs.getincrementaldecoder("utf-8")().decode(body)
    except UnicodeDecodeError:
        return body.decode("cp1252", errors="replace")

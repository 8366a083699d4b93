"""The characters that cannot be kept or shown as they are."""

import re

# PostgreSQL takes neither NUL nor half of a surrogate pair.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Control codes, and the marks that reorder a line.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

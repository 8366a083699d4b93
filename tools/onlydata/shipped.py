"""Where the files that curators edit are: skills, datasets, taxonomies and axioms."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).parent


def shipped_folder(name: Literal["skills", "datasets", "taxonomies", "axioms"]) -> Path:
    """Return the wheel's copy of the folder or, in a checkout, the checkout's own."""
    in_wheel = _PACKAGE / "_shipped" / name
    return in_wheel if in_wheel.is_dir() else _PACKAGE.parents[1] / name

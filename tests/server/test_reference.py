from pathlib import Path

from onlydata_server.reference import REGENERATE, write_reference

REFERENCE = Path(__file__).parents[2] / "docs" / "reference.md"


def test_the_reference_is_up_to_date():
    assert REFERENCE.read_text(encoding="utf-8") == write_reference(), f"Run: {REGENERATE}"

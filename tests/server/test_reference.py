import re
import shlex
from pathlib import Path

from onlydata_server.reference import REGENERATE, commands, write_reference

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_reference_is_up_to_date():
    written = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert written == write_reference(), f"Run: {REGENERATE}"


def test_the_readme_lists_every_page_of_the_docs():
    linked = set(re.findall(r"\]\((docs/[\w-]+\.md)", README))
    assert linked == {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")}


def test_the_readme_uses_only_commands_and_options_that_exist():
    known = dict(commands())
    lines = re.findall(r"uv run (onlydata [^#`\n]*)", README)
    assert lines
    for line in lines:
        [path] = [path for path in known if f"{line} ".startswith(f"{path} ")]
        known[path].make_context(path, shlex.split(line.removeprefix(path)))

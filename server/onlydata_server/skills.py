"""The shipped Agent Skills: `skills/<name>/SKILL.md`."""

from dataclasses import dataclass

from onlydata.shipped import shipped_folder

_OUR_TOOL = "mcp__onlydata__"


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    # The OnlyData tools among its `allowed-tools`.
    tools: frozenset[str]
    body: str


def parse_skill(text: str) -> Skill:
    """Read a skill whose front matter has one `key: value` a line."""
    _, front_matter, body = text.split("---\n", 2)
    entries = dict(line.split(": ", 1) for line in front_matter.splitlines())
    allowed = entries["allowed-tools"].split()
    return Skill(
        name=entries["name"],
        description=entries["description"],
        tools=frozenset(t.removeprefix(_OUR_TOOL) for t in allowed if t.startswith(_OUR_TOOL)),
        body=body.strip(),
    )


def load_skills() -> list[Skill]:
    files = sorted(shipped_folder("skills").glob("*/SKILL.md"))
    return [parse_skill(file.read_text(encoding="utf-8")) for file in files]

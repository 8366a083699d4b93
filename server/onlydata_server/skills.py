"""The shipped Agent Skills: `skills/<name>/SKILL.md`."""

import json
from dataclasses import dataclass

from onlydata.shipped import shipped_folder

_OUR_TOOL = "mcp__onlydata__"


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    allowed_tools: tuple[str, ...]
    body: str

    @property
    def tools(self) -> frozenset[str]:
        """The OnlyData tools among those allowed."""
        ours = (tool for tool in self.allowed_tools if tool.startswith(_OUR_TOOL))
        return frozenset(tool.removeprefix(_OUR_TOOL) for tool in ours)


def parse_skill(text: str) -> Skill:
    """Read a skill whose front matter has one `key: value` a line, plain or in double quotes."""
    _, front_matter, body = text.split("---\n", 2)
    pairs = (line.split(": ", 1) for line in front_matter.splitlines())
    entries = {key: json.loads(value) if value[0] == '"' else value for key, value in pairs}
    return Skill(
        name=entries["name"],
        description=entries["description"],
        allowed_tools=tuple(entries["allowed-tools"].split()),
        body=body.strip(),
    )


def read_skill(name: str) -> Skill:
    return parse_skill((shipped_folder("skills") / name / "SKILL.md").read_text(encoding="utf-8"))


def load_skills() -> list[Skill]:
    names = sorted(file.parent.name for file in shipped_folder("skills").glob("*/SKILL.md"))
    return [read_skill(name) for name in names]

import json
import re

import pytest
from mcp import MCPError

from onlydata.errors import InputError
from onlydata.shipped import shipped_folder
from onlydata_server.operations.registry import OPERATIONS
from onlydata_server.skills import load_skills, parse_skill

SKILLS = load_skills()
EXAMPLE = re.compile(r"^```json (\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
CALL = re.compile(r"`(\w+) \{([^}]*)\}`")
# Words with an underscore are names in the interface, never English.
NAME = re.compile(r"`([a-z]+(?:_[a-z]+)+)`")


def faults(skill):
    """List what the skill says of the tools that is not so."""
    calls, examples = CALL.findall(skill.body), EXAMPLE.findall(skill.body)
    used = {tool for tool, _ in calls + examples}
    if unknown := (used | skill.tools) - OPERATIONS.keys():
        return [f"no tool {tool}" for tool in sorted(unknown)]
    found = [f"{tool} is not in allowed-tools" for tool in used - skill.tools]
    for tool, arguments in calls:
        known = OPERATIONS[tool].input_schema["properties"]
        found += [f"{tool} has no {a}" for a in re.findall(r"\w+", arguments) if a not in known]
    for tool, example in examples:
        try:
            OPERATIONS[tool].parse(json.loads(example))
        except InputError as error:
            found.append(str(error))
    operations = [OPERATIONS[tool] for tool in skill.tools]
    interface = json.dumps([[op.name, op.input_schema, op.output_schema] for op in operations])
    return found + [f"no {n}" for n in NAME.findall(skill.body) if f'"{n}"' not in interface]


@pytest.mark.parametrize("skill", SKILLS, ids=lambda skill: skill.name)
def test_a_skill_names_only_what_exists(skill):
    assert CALL.search(skill.body)
    assert faults(skill) == []


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("Call `find {query}`.", "no tool find"),
        ("Call `search {query, text}`.", "search has no text"),
        ("Call `undo {run}`.", "undo is not in allowed-tools"),
        ("Read `last_cursor`.", "no last_cursor"),
        ('```json search\n{"text": "a"}\n```', "Unknown argument 'text'"),
    ],
)
def test_a_wrong_name_in_a_skill_is_caught(body, fault):
    front_matter = "name: a\ndescription: b\nallowed-tools: mcp__onlydata__search\n"
    [found] = faults(parse_skill(f"---\n{front_matter}---\n{body}"))
    assert fault in found


@pytest.mark.parametrize("skill", SKILLS, ids=lambda skill: skill.name)
def test_a_skill_keeps_to_the_agent_skills_format(skill):
    assert (shipped_folder("skills") / skill.name / "SKILL.md").is_file()
    assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", skill.name)
    assert len(skill.description) <= 1024
    # Either would change what a YAML parser reads.
    assert not re.search(": | #", skill.description)
    assert skill.body.count("\n") < 490


def test_a_role_is_offered_the_skills_that_it_can_follow(mcp_as):
    assert mcp_as("reader").prompts() == []
    assert mcp_as("discovery").prompts() == ["discover"]
    assert mcp_as("curator").prompts() == ["discover", "review"]


def test_a_prompt_is_the_skill_with_the_dataset_named(mcp_as):
    agent = mcp_as("discovery")
    prompt = agent.portal.call(agent.client.get_prompt, "discover", {"dataset": "robotics"})
    [message] = prompt.messages
    assert message.content.text.startswith("# The morning run")
    assert message.content.text.endswith("'robotics'.")
    with pytest.raises(MCPError, match="It has: discover"):
        agent.portal.call(agent.client.get_prompt, "review")

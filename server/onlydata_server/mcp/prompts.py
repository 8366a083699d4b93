"""Skills as MCP prompts."""

from collections.abc import Mapping

from mcp import MCPError, types

from onlydata_server.skills import Skill

_DATASET = types.PromptArgument(name="dataset", description="The slug of the dataset to work on.")


def describe_prompt(skill: Skill) -> types.Prompt:
    return types.Prompt(name=skill.name, description=skill.description, arguments=[_DATASET])


def get_prompt(
    skills: Mapping[str, Skill], params: types.GetPromptRequestParams
) -> types.GetPromptResult:
    skill = skills.get(params.name)
    if skill is None:
        offered = ", ".join(skills) or "none"
        message = f"There is no prompt {params.name!r} in this role. It has: {offered}."
        raise MCPError(types.INVALID_PARAMS, message)
    text = skill.body
    if dataset := (params.arguments or {}).get(_DATASET.name):
        text += f"\n\nThe dataset to work on is {dataset!r}."
    content = types.TextContent(type="text", text=text)
    return types.GetPromptResult(
        description=skill.description, messages=[types.PromptMessage(role="user", content=content)]
    )

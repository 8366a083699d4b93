"""Writes docs/reference.md from the commands and operations themselves."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from onlydata_server.cli.main import app
from onlydata_server.operations.operation import Operation
from onlydata_server.operations.registry import OPERATIONS
from onlydata_server.operations.schemas import Schema
from onlydata_server.skills import load_skills

REGENERATE = "uv run python -m onlydata_server.reference > docs/reference.md"

_OPENING = f"""\
# Reference

This page is generated from the code: `{REGENERATE}`.

## Commands

Every command takes `--json` after its name and then prints one JSON document on stdout. A failure
is `{{"error": message, "status": exit status}}`. Progress and logs go to stderr.

| exit status | meaning |
|---|---|
| 0 | Done. Rejected rows and open reviews are results, not failures. |
| 1 | A check failed and a person must look: a hard axiom, or drift. |
| 2 | Bad input. |
| 3 | A service failed. |
| 130, 141 | Interrupted; the reader closed the pipe. |
"""

_TOOLS = """\
## MCP tools

`onlydata mcp --role ROLE` serves these on stdio, and `onlydata call TOOL JSON` calls one from a
shell. The roles are reader, discovery and curator, and each also has the tools of those before it.
A tool outside the role is neither listed nor callable.

- A `ref` is an id, a slug, a domain or a URL. Old slugs and merged ids lead to the survivor.
- A page is `{items, total, next_cursor}`. `limit` is 20 by default and at most 200.
- An unknown argument is refused by name. A list or an object may also be sent as JSON text.
- Results are structured content, and `tools/list` has their full schemas.
"""

_EFFECTS = {"reads": "read-only", "adds": "only adds", "changes": "may change or remove"}


def commands(group: object = None, path: str = "onlydata") -> Iterator[tuple[str, TyperCommand]]:
    """Yield every command with the words that run it."""
    group = group or typer.main.get_command(app)
    if isinstance(group, TyperGroup):
        for name, command in group.commands.items():
            yield from commands(command, f"{path} {name}")
    elif isinstance(group, TyperCommand):
        yield path, group


def write_reference() -> str:
    skills = [[f"`{skill.name}`", skill.description] for skill in load_skills()]
    sections = [
        _OPENING,
        *(_command(path, command) for path, command in commands()),
        _TOOLS,
        *map(_tool, OPERATIONS.values()),
        "## Skills\n\nEach is also an MCP prompt, for the roles that have its tools.\n"
        + _table(["skill", "what it does"], skills),
    ]
    return "\n".join(sections)


def _command(path: str, command: TyperCommand) -> str:
    usage, rows = [path], []
    for parameter in command.params:
        if isinstance(parameter, TyperArgument):
            usage.append(str(parameter.metavar))
            rows.append([f"`{parameter.metavar}`", parameter.help or ""])
        elif isinstance(parameter, TyperOption) and parameter.opts != ["--json"]:
            flag = parameter.opts[0]
            if not parameter.is_flag:
                flag += f" {parameter.metavar or flag.lstrip('-').upper()}"
            rows.append([f"`{flag}`", parameter.help or ""])
    return f"### `{' '.join(usage)}`\n\n{command.help}\n" + _table(["argument", "meaning"], rows)


def _tool(operation: Operation[Any, Any]) -> str:
    schema = operation.input_schema
    rows = [
        [
            f"`{name}`" + (" (required)" if name in schema.get("required", ()) else ""),
            _type(argument),
            argument.get("description", ""),
        ]
        for name, argument in schema["properties"].items()
    ]
    traits = [f"Role: {operation.role}", _EFFECTS[operation.effect]]
    traits += ["stdio only"] if operation.stdio_only else []
    keys = ", ".join(f"`{key}`" for key in operation.output_schema["properties"])
    return (
        f"### `{operation.name}`\n\n{operation.description}\n\n"
        f"{'; '.join(traits)}. Returns {keys}.\n" + _table(["argument", "type", "meaning"], rows)
    )


def _type(schema: Schema) -> str:
    if "enum" in schema:
        text = " or ".join(f"`{value}`" for value in schema["enum"])
    elif schema.get("type") == "array":
        text = f"list of {_type(schema['items'])}"
    elif "properties" in schema:
        text = f"`{{{', '.join(schema['properties'])}}}`"
    else:
        text = schema.get("type", "any")
    return f"{text}, default {json.dumps(schema['default'])}" if "default" in schema else text


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n" + "".join(f"| {' | '.join(line)} |\n" for line in cells) if rows else ""


if __name__ == "__main__":
    typer.echo(write_reference().encode(), nl=False)

"""The MCP tools, served to a client or called from a shell."""

from typing import Annotated

import typer

from onlydata.roles import Role
from onlydata_server.cli.options import Online, read_json_object
from onlydata_server.cli.output import Json, Status, print_json, status_of
from onlydata_server.cli.session import local_context
from onlydata_server.operations.results import as_document

app = typer.Typer()

AsRole = Annotated[Role, typer.Option(help="Offer only the tools of this role.")]


@app.command()
def mcp(role: AsRole = "curator", online: Online = False, as_json: Json = False) -> None:
    """Serve the tools and skills to an MCP client on stdio."""
    from onlydata_server.mcp.server import serve_stdio

    with local_context(role, online=online) as context:
        serve_stdio(context)


@app.command()
def call(
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="The name of an MCP tool.")],
    given: Annotated[
        str, typer.Argument(metavar="JSON", help="Its arguments, @FILE, or - for stdin.")
    ] = "{}",
    role: AsRole = "curator",
    online: Online = False,
    as_json: Json = False,
) -> Status:
    """Call any MCP tool and print its result as JSON."""
    from onlydata_server.operations.registry import find_operation

    operation = find_operation(tool, role, stdio=True)
    arguments = operation.parse(read_json_object(given))
    with local_context(role, online=online) as context:
        result = operation.run(context, arguments)
    print_json(as_document(result))
    return status_of(result)

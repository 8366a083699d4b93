"""The HTTP server, and the tokens that it accepts."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from onlydata.roles import Role
from onlydata_server.cli.options import Online
from onlydata_server.cli.output import Json, Summary, Table, print_json, print_summary, report
from onlydata_server.cli.session import local_context

if TYPE_CHECKING:
    from onlydata.graph.pages import Page
    from onlydata.store.tokens import NewToken, Token

app = typer.Typer()
group = typer.Typer(help="Create, list and revoke the tokens that the server accepts.")
app.add_typer(group, name="token")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The person or job that holds it.")]


@app.command()
def serve(
    host: Annotated[str, typer.Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="P", min=0, max=65535, help="0 takes a free one.")
    ] = 8000,
    online: Online = False,
    schedule: Annotated[
        bool, typer.Option("--schedule", help="Also run due datasets and the Telegram bot.")
    ] = False,
    rate_limit: Annotated[
        int, typer.Option(metavar="N", min=1, help="Requests a minute for each token or address.")
    ] = 600,
    as_json: Json = False,
) -> None:
    """Serve the pages, the REST API and MCP over HTTP."""
    from onlydata_server.web import serving
    from onlydata_server.web.app import build_app
    from onlydata_server.web.signin import sign_in_link

    logging.getLogger("onlydata_server").setLevel(logging.INFO)
    with serving.listen(host, port) as listener, local_context(online=online) as local:
        server = replace(local, progress=None)
        web_app = build_app(server, host=host, requests_a_minute=rate_limit)
        url = serving.local_url(listener)
        link = sign_in_link(server, server.settings.public_url or url)
        if as_json:
            print_json({"url": url, "sign_in": link})
        else:
            print_summary(
                [
                    f"Serving at {url}, with MCP at {url}/mcp",
                    f"Sign in (once, within an hour): {link}",
                ]
            )
        serving.serve(web_app, listener, server, schedule=schedule)


@group.command()
def create(
    name: Name,
    role: Annotated[Role, typer.Option(help="What its holder may do.")],
    as_json: Json = False,
) -> None:
    """Make a token and show it, this once."""
    from onlydata.store.tokens import create_token

    with local_context() as context, context.db.transaction() as conn:
        token = create_token(conn, name, role)
    report(token, as_json, _created)


@group.command("list")
def list_(as_json: Json = False) -> None:
    """List the tokens' names and roles."""
    from onlydata.graph.pages import Page
    from onlydata.store.tokens import list_tokens

    with local_context() as context, context.db.snapshot() as conn:
        tokens = list_tokens(conn)
    report(Page(items=tokens, total=len(tokens)), as_json, _listed)


@group.command()
def revoke(name: Name, as_json: Json = False) -> None:
    """Stop a token at once, and sign out the browsers that used it."""
    from onlydata.store.tokens import revoke_token

    with local_context() as context, context.db.transaction() as conn:
        token = revoke_token(conn, name)
    report(token, as_json, lambda token: [f"The token of {token.name} is revoked."])


def _created(token: "NewToken") -> Summary:
    yield f"The {token.role} token of {token.name}. Copy it now: it is not shown again."
    yield token.token


def _listed(page: "Page[Token]") -> Summary:
    rows = [
        [
            token.name,
            token.role,
            token.created_at.date(),
            token.revoked_at and token.revoked_at.date(),
        ]
        for token in page.items
    ]
    none = "There are no tokens. Make one with `onlydata token create NAME --role R`."
    yield Table(rows, ["name", "role", "created", "revoked"]) if rows else none

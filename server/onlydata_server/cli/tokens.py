"""`onlydata token`"""

from typing import TYPE_CHECKING, Annotated

import typer

from onlydata.roles import Role
from onlydata_server.cli.output import Json, Summary, Table, report
from onlydata_server.cli.session import local_context

if TYPE_CHECKING:
    from onlydata.graph.pages import Page
    from onlydata.store.tokens import NewToken, Token

app = typer.Typer()
group = typer.Typer(help="Create, list and revoke the tokens that the server accepts.")
app.add_typer(group, name="token")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The person or job that holds it.")]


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

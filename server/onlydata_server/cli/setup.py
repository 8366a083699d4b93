"""Commands about the installation itself."""

from typing import TYPE_CHECKING

import typer

from onlydata_server.cli.output import (
    Json,
    Status,
    Summary,
    Table,
    print_json,
    print_summary,
    report,
)
from onlydata_server.cli.session import local_context

if TYPE_CHECKING:
    from onlydata.workflows.doctor import DoctorResult

app = typer.Typer()
group = typer.Typer(help="Print the database's URL, or stop the embedded server.")
app.add_typer(group, name="db")


@app.command()
def doctor(as_json: Json = False) -> Status:
    """Say what works here and what is missing."""
    from onlydata.store.settings import Settings
    from onlydata.workflows.doctor import check_setup

    result = check_setup(Settings())
    report(result, as_json, _checks)
    return Status.DONE if result.ok else Status.SERVICE_FAILED


@group.command()
def url(as_json: Json = False) -> None:
    """Print a URL for psql and other SQL clients. The tables are in the schema onlydata."""
    with local_context() as context:
        address = context.db.url
    if as_json:
        print_json({"url": address})
    else:
        print_summary([address])


@group.command()
def stop(as_json: Json = False) -> None:
    """Stop the embedded PostgreSQL. The next command starts it again."""
    from onlydata.store.embedded import stop_embedded
    from onlydata.store.settings import Settings

    stopped = stop_embedded(Settings())
    if as_json:
        print_json({"stopped": stopped})
    else:
        print_summary(
            [f"The embedded PostgreSQL {'has stopped' if stopped else 'was not running'}."]
        )


def _checks(result: "DoctorResult") -> Summary:
    yield Table([[check.status, check.name, check.detail] for check in result.checks])
    yield "All is well." if result.ok else "Something needs attention: see what failed above."

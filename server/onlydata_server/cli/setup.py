"""Commands about the installation itself."""

from typing import TYPE_CHECKING

import typer

from onlydata_server.cli.output import Json, Status, Summary, Table, report, status_of

if TYPE_CHECKING:
    from onlydata.workflows.doctor import DoctorResult

app = typer.Typer()


@app.command()
def doctor(as_json: Json = False) -> Status:
    """Say what works here, which setting turns on the rest, and which dataset is overdue."""
    from onlydata.store.settings import Settings
    from onlydata.workflows.doctor import check_setup

    result = check_setup(Settings())
    report(result, as_json, _checks)
    return status_of(result)


def _checks(result: "DoctorResult") -> Summary:
    yield Table([[check.status, check.name, check.detail] for check in result.checks])
    yield "All is well." if result.ok else "Something needs attention: see what failed above."

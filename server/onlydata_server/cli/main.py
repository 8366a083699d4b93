"""The `onlydata` command: its areas, and the one place where a failure becomes an exit status."""

import gc
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

import typer

from onlydata.errors import InputError
from onlydata_server import cli as package
from onlydata_server.cli.output import Status, print_failure
from onlydata_server.operations.results import failure_message

# Any module of this package may have an `app` of commands. `--help` begins with these.
_LEADING = ("morning", "files", "entities", "activity", "checks", "reviews", "curation", "datasets")

app = typer.Typer(
    help="Define a list of companies or people once, and keep it true.",
    epilog="Begin with: onlydata run ai_economy",
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for area in dict.fromkeys([*_LEADING, *(found.name for found in iter_modules(package.__path__))]):
    if area != "main" and hasattr(module := import_module(f"{__package__}.{area}"), "app"):
        app.add_typer(module.app)


def run_command(words: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    command = typer.main.get_command(app)
    # A usage error comes before the options are parsed.
    as_json = "--json" in words
    try:
        with command.make_context("onlydata", list(words) or ["--help"]) as context:
            return command.invoke(context) or Status.DONE
    except typer.Exit as request:
        return request.exit_code
    except typer.TyperException as error:
        message = f"{error.format_message().rstrip('.')}. Add --help to see what is accepted."
        return print_failure(message.replace("?.", "?"), Status.BAD_INPUT, as_json)
    except BrokenPipeError:
        # The reader has seen enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Status.PIPE_CLOSED
    except KeyboardInterrupt:
        return print_failure("Interrupted.", Status.INTERRUPTED, as_json)
    except Exception as error:  # noqa: BLE001
        status = Status.BAD_INPUT if isinstance(error, InputError) else Status.SERVICE_FAILED
        return print_failure(failure_message(error), status, as_json)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    # An import holds millions of small objects, and the default scans them over and over.
    gc.set_threshold(200_000, 50, 50)
    status = run_command(sys.argv[1:])
    # Spares the collection at exit.
    gc.freeze()
    sys.exit(status)

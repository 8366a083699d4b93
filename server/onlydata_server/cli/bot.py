"""`onlydata bot`"""

import threading

import typer

from onlydata_server.cli.output import Json
from onlydata_server.cli.session import local_context

app = typer.Typer()


@app.command()
def bot(as_json: Json = False) -> None:
    """Answer /status, /find and /review in the Telegram chat, until interrupted."""
    from onlydata_server.telegram.bot import serve_bot

    with local_context() as context:
        serve_bot(context, threading.Event())

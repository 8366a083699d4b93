"""The entry that makes this machine's scheduler call `onlydata run --due`."""

import os
import plistlib
import shlex
import sysconfig
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from onlydata.errors import InputError
from onlydata.store.settings import Settings

Scheduler = Literal["cron", "launchd"]

LAUNCHD_LABEL = "org.onlydata.due"
_EVERY_MINUTES = 15


class SchedulerEntry(BaseModel):
    scheduler: Scheduler
    entry: str
    log: Path
    settings_file: Path
    unsaved: list[str] = Field(description="Set here, and not in the file that the entry reads.")


def scheduler_entry(settings: Settings, scheduler: Scheduler, *, save: bool) -> SchedulerEntry:
    """A scheduler has none of the shell's variables, and its entries are no place for secrets.

    So they are read from a file, which `save` writes.
    """
    file, log = settings.home / "schedule.env", settings.home / "schedule.log"
    lines = {name: f"export {name}={shlex.quote(value)}\n" for name, value in _variables().items()}
    try:
        settings.home.mkdir(parents=True, exist_ok=True)
        if save:
            file.touch(0o600)
            file.chmod(0o600)
            file.write_text("".join(lines.values()), encoding="utf-8")
        saved = file.read_text(encoding="utf-8") if file.exists() else ""
    except OSError as error:
        raise InputError(f"Cannot use {file}: {error.strerror}. Check ONLYDATA_HOME.") from error
    command = _command(settings, file, log, needs_file=bool(lines or saved))
    return SchedulerEntry(
        scheduler=scheduler,
        entry=_cron_line(command) if scheduler == "cron" else _launchd_job(command),
        log=log,
        settings_file=file,
        unsaved=[name for name, line in lines.items() if line not in saved],
    )


def _variables() -> dict[str, str]:
    return {
        name: value
        for name, value in sorted(os.environ.items())
        if value and name.isidentifier()
        if name.startswith("ONLYDATA_") or name == "SSL_CERT_FILE"
        if name not in ("ONLYDATA_HOME", "ONLYDATA_ONLINE")
    }


def _command(settings: Settings, file: Path, log: Path, *, needs_file: bool) -> str:
    program = Path(sysconfig.get_path("scripts")) / "onlydata"
    run = shlex.join([str(program), "run", "--due", *(["--online"] if settings.online else [])])
    quoted = shlex.quote(str(file))
    # Without settings that were meant for it, the run would quietly use another database.
    load = f". {quoted} &&" if needs_file else f"[ ! -f {quoted} ] || . {quoted};"
    home = shlex.quote(str(settings.home))
    return f"({load} ONLYDATA_HOME={home} {run}) >> {shlex.quote(str(log))} 2>&1"


def _cron_line(command: str) -> str:
    if "\n" in command:
        raise InputError("cron cannot take a path with a line break. Change ONLYDATA_HOME.")
    # To cron, a bare % is a line break.
    return f"*/{_EVERY_MINUTES} * * * * " + command.replace("%", r"\%")


def _launchd_job(command: str) -> str:
    job = {
        "Label": LAUNCHD_LABEL,
        "ProgramArguments": ["/bin/sh", "-c", command],
        "StartInterval": _EVERY_MINUTES * 60,
        "RunAtLoad": True,
        # The embedded PostgreSQL outlives the run that started it.
        "AbandonProcessGroup": True,
    }
    return plistlib.dumps(job).decode().rstrip()

"""Files past the stated limits, read by the installed program with its memory capped."""

import resource
import subprocess
import sys
import zipfile

import pytest

from onlydata.ingest.formats import limits

MEMORY_CAP = 400 * 2**20


def huge_file(path):
    with path.open("wb") as stream:
        stream.truncate(limits.FILE_BYTES + 1)


def zip_bomb(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.getinfo("xl/workbook.xml").file_size = limits.UNPACKED_XLSX_BYTES + 1


def deep_json(path):
    path.write_text('[{"name": ' + "[" * 1_000_000 + "]" * 1_000_000 + "}]")


def wide_table(path):
    path.write_text("name" + ",x" * 1_000_000)


def long_cell(path):
    path.write_text(f"name\nAcme\n{'x' * 10 * limits.CELL_CHARACTERS}\n")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
@pytest.mark.parametrize(
    ("write", "status", "cause"),
    [
        (huge_file, 2, f"{limits.FILE_BYTES:,} bytes"),
        (zip_bomb, 2, f"{limits.UNPACKED_XLSX_BYTES:,} bytes"),
        (deep_json, 2, "nested"),
        (wide_table, 2, f"{limits.COLUMNS:,} columns"),
        (long_cell, 0, f"{limits.CELL_CHARACTERS:,} characters"),
    ],
)
def test_past_a_limit_the_refusal_needs_little_memory(
    onlydata_program, database_url, graph, monkeypatch, tmp_path, write, status, cause
):
    monkeypatch.setenv("ONLYDATA_DATABASE_URL", database_url)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # It reserves memory for each core.
    write(tmp_path / "list")
    command = [onlydata_program, "import", tmp_path / "list"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        printed = process.stdout.read().decode()
    assert (process.returncode, cause in printed) == (status, True), printed
    assert graph.names() == (["Acme"] if status == 0 else [])
    graph.assert_sound()

"""The README's commands are run, and every link in the docs leads somewhere."""

import re
import shlex
from pathlib import Path

import httpx
from mcp import StdioServerParameters
from openpyxl import Workbook, load_workbook

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def commands_in(text):
    for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL):
        for words in re.findall(r"uv run (?:--project \S+ )?onlydata (.*)", block):
            yield shlex.split(words, comments=True)


def test_the_readmes_commands_work_in_their_order(
    cli, database_url, start_command, connect, onlydata_program, tmp_path
):
    leads = Workbook()
    for row in [("Company Name", "URL", "State"), ("Anthropic", "www.anthropic.com", "CA")]:
        leads.active.append(row)
    leads.save(tmp_path / "leads.xlsx")
    settings = {"ONLYDATA_DATABASE_URL": database_url}
    printed = {}
    for words in commands_in(README):
        if words[0] == "serve":
            server = start_command(*words, "--port", "0", **settings)
            url = re.search(r"http://[\d.:]+", server.stdout.readline().decode())[0]
            printed["serve"] = httpx.get(f"{url}/lists/ai_economy", trust_env=False).text
        elif words[0] == "mcp":
            program = StdioServerParameters(command=onlydata_program, args=words, env=settings)
            printed["mcp"] = connect(program).prompts()
        else:
            finished = cli(*words)
            assert finished.status == 0, (words, finished)
            printed[words[0]] = " ".join(finished.out.split())

    sample = re.search(r"```text\n(.*?)```", README, re.DOTALL)[1]
    for line in sample.splitlines():
        assert " ".join(line.rstrip("…").split()) in printed["run"]
    assert "NVIDIA" in printed["serve"]
    assert {"discover", "review", "new-dataset", "enrich"} <= set(printed["mcp"])
    header, row = load_workbook(tmp_path / "clean.xlsx").active.values
    exported = dict(zip(header, row, strict=True))
    assert (exported["state"], exported["city"]) == ("CA", "San Francisco")
    assert "San Francisco" not in cli("show", "anthropic.com").out


def test_the_readme_lists_every_page_of_the_docs():
    linked = set(re.findall(r"\]\((docs/[\w-]+\.md)", README))
    assert linked == {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")}


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}

    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, link))
    assert broken == []

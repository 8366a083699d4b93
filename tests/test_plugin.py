"""The repository as a Claude Code plugin."""

import json
from importlib.metadata import version
from pathlib import Path

from mcp import StdioServerParameters

ROOT = Path(__file__).parent.parent


def read(name):
    return json.loads((ROOT / name).read_text(encoding="utf-8"))


def test_the_marketplace_offers_this_version_of_the_plugin():
    plugin = read(".claude-plugin/plugin.json")
    [offered] = read(".claude-plugin/marketplace.json")["plugins"]
    assert (offered["name"], offered["source"]) == (plugin["name"], "./")
    assert plugin["version"] == version("onlydata")


def test_the_plugins_command_is_an_mcp_server(connect, onlydata_program, database_url):
    server = read(".mcp.json")["mcpServers"]["onlydata"]
    words = server["args"]
    assert words[words.index("--project") + 1] == "${CLAUDE_PLUGIN_ROOT}"
    program = StdioServerParameters(
        command=onlydata_program,
        args=words[words.index("onlydata") + 1 :],
        env={"ONLYDATA_DATABASE_URL": database_url},
    )
    assert "ai_economy" in [
        item["slug"] for item in connect(program).call("list_datasets")["items"]
    ]

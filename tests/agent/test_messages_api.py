"""The stand-in is worth something only if it refuses what the real API refuses."""

import pytest

from tests.fixtures._messages_api import faults_of
from tests.fixtures.llm import tool_use, web_search

CALL, FOUND = web_search("robots")
SEARCH = {"type": "web_search_20260318", "name": "web_search"}


@pytest.mark.parametrize(
    ("replies", "tools", "fault"),
    [
        ([[CALL], "Go on."], [SEARCH], "without its result"),
        ([[CALL]], [], "was not provided"),
        ([[FOUND], "Go on."], [SEARCH], "no server_tool_use"),
        ([[tool_use("search")], "Go on."], [], "needs one tool_result"),
        (["Half an"], [], "must end with a user message"),
        ([" ", "Go on."], [], "non-empty"),
        ([[{"type": "text", "text": "Hi", "parsed_output": None}], "Go on."], [], "Extra inputs"),
        ([[{"type": "thinking", "thinking": "Hm"}], "Go on."], [], "signature"),
        ([], [SEARCH | {"max_content_tokens": 1}], "Extra inputs"),
        ([], [SEARCH | {"type": "web_search_20990101"}], "cannot be named"),
    ],
)
def test_a_malformed_request_is_refused(replies, tools, fault):
    roles = ("user", "assistant", "user")
    messages = [{"role": r, "content": c} for r, c in zip(roles, ["Hi", *replies], strict=False)]
    [found] = faults_of({"model": "m", "max_tokens": 1, "messages": messages, "tools": tools})
    assert fault in found

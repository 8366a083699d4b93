"""One conversation with Claude: the requests, and a history that the API will accept."""

from collections.abc import Sequence

import anthropic
import anyio
import httpx2
from anthropic.types import (
    ContentBlock,
    Message,
    MessageParam,
    TextBlockParam,
    ToolResultBlockParam,
    ToolUnionParam,
)

from onlydata.outside.asking import LlmUnavailableError
from onlydata.outside.claude import claude_error
from onlydata.store.settings import Settings

MAX_TOKENS = 16_000
# The SDK repeats a request that met 429 or an overload, but not a stream that broke off.
_REQUEST_RETRIES = 4
_STREAM_PAUSES = (1.0, 10.0)

# Called directly, these return pages as they are. Code in between would reword what we quote.
_WEB_TOOLS: list[ToolUnionParam] = [
    {
        "type": "web_search_20260318",
        "name": "web_search",
        "allowed_callers": ["direct"],
        "max_uses": 8,
    },
    {
        "type": "web_fetch_20260318",
        "name": "web_fetch",
        "allowed_callers": ["direct"],
        "max_uses": 12,
        "max_content_tokens": 4000,
    },
]


class ContextFullError(Exception):
    """The conversation no longer fits the model."""


class Conversation:
    def __init__(
        self,
        client: anthropic.AsyncAnthropic,
        settings: Settings,
        skill: str,
        tools: Sequence[ToolUnionParam],
    ) -> None:
        self._client = client.with_options(max_retries=_REQUEST_RETRIES)
        self._settings = settings
        self._skill = skill
        self._tools = [*_WEB_TOOLS, *tools]
        self._messages: list[MessageParam] = []
        self._web_call_waits = False

    def tell(self, text: str) -> None:
        self._messages.append({"role": "user", "content": text})

    def answer(self, results: Sequence[ToolResultBlockParam], remark: str | None) -> None:
        content: list[ToolResultBlockParam | TextBlockParam] = [*results]
        # Text would end the turn in which a search or fetch has yet to run.
        if remark and not self._web_call_waits:
            content.append({"type": "text", "text": remark})
        self._messages.append({"role": "user", "content": content})

    async def ask(self) -> Message:
        """Get the next reply, and keep what can be sent back of it."""
        reply = await self._request()
        blocks = [block for block in reply.content if block.type != "text" or block.text.strip()]
        if reply.stop_reason == "max_tokens":
            blocks = _finished(blocks)
        self._web_call_waits = bool(_waiting_web_calls(blocks))
        if blocks:
            self._messages.append({"role": "assistant", "content": blocks})
        return reply

    async def _request(self) -> Message:
        for pause in _STREAM_PAUSES:
            if reply := await self._stream():
                return reply
            await anyio.sleep(pause)
        if reply := await self._stream():
            return reply
        raise LlmUnavailableError(
            "Claude broke off its answer three times, as it does when overloaded. "
            "Try again later, or check ONLYDATA_ANTHROPIC_URL."
        )

    async def _stream(self) -> Message | None:
        """Return None if the answer broke off. Searches take minutes, hence the stream."""
        try:
            async with self._client.messages.stream(
                model=self._settings.agent_model,
                max_tokens=MAX_TOKENS,
                # One cache point after the tools and the skill, and one that follows the history.
                system=[
                    {"type": "text", "text": self._skill, "cache_control": {"type": "ephemeral"}}
                ],
                cache_control={"type": "ephemeral"},
                tools=self._tools,
                messages=self._messages,
            ) as stream:
                kinds = {event.type async for event in stream}
                return await stream.get_final_message() if "message_stop" in kinds else None
        except httpx2.TransportError:
            return None
        except anthropic.APIError as error:
            if isinstance(error, anthropic.APIStatusError) and error.status_code == 200:
                return None
            if "prompt is too long" in error.message:
                raise ContextFullError from None
            raise claude_error(error, self._settings) from None


def _waiting_web_calls(blocks: Sequence[ContentBlock]) -> set[str]:
    calls = {block.id for block in blocks if block.type == "server_tool_use"}
    return calls - {getattr(block, "tool_use_id", None) for block in blocks}


def _finished(blocks: Sequence[ContentBlock]) -> list[ContentBlock]:
    """Of a reply that was cut off, keep the text and the searches that have their results."""
    waiting = _waiting_web_calls(blocks)
    kept: list[ContentBlock] = [
        block
        for block in blocks
        if block.type != "tool_use" and getattr(block, "id", None) not in waiting
    ]
    while kept and kept[-1].type in ("thinking", "redacted_thinking"):
        kept.pop()
    return kept

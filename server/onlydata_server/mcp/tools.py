"""Operations as MCP tools."""

import json
from dataclasses import replace
from typing import Any

from anyio import from_thread, to_thread
from mcp import types
from mcp.server.context import ServerRequestContext

from onlydata_server.operations.operation import Context, Operation
from onlydata_server.operations.registry import find_operation
from onlydata_server.operations.results import as_document, failure_message


def describe_tool(operation: Operation[Any, Any]) -> types.Tool:
    return types.Tool(
        name=operation.name,
        description=operation.description,
        input_schema=operation.input_schema,
        output_schema=operation.output_schema,
        annotations=types.ToolAnnotations(
            read_only_hint=operation.effect == "reads",
            destructive_hint=operation.effect == "changes",
        ),
    )


async def call_tool(
    context: Context,
    request: ServerRequestContext[Any],
    params: types.CallToolRequestParams,
    *,
    stdio: bool,
) -> types.CallToolResult:
    def progress(done: int, total: int) -> None:
        from_thread.run(request.session.report_progress, done, total, None)

    def perform() -> dict[str, Any]:
        operation = find_operation(params.name, context.actor.role, stdio=stdio)
        arguments = operation.parse(params.arguments or {})
        return as_document(operation.run(replace(context, progress=progress), arguments))

    try:
        # The library blocks, and other calls must be answered meanwhile.
        document = await to_thread.run_sync(perform)
    except Exception as error:  # noqa: BLE001
        return types.CallToolResult(content=_text(failure_message(error)), is_error=True)
    as_text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
    return types.CallToolResult(content=_text(as_text), structured_content=document)


def _text(text: str) -> list[types.ContentBlock]:
    return [types.TextContent(type="text", text=text)]

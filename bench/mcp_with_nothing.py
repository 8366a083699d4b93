"""`onlydata mcp` with one more tool, which does nothing: what a call costs before any work."""

import sys

from pydantic import BaseModel

from onlydata_server.cli.main import main
from onlydata_server.operations.arguments import Arguments
from onlydata_server.operations.operation import Context, operation
from onlydata_server.operations.registry import OPERATIONS


class Nothing(BaseModel):
    pass


@operation("reader", "reads")
def nothing(context: Context, arguments: Arguments) -> Nothing:
    """Do nothing."""
    return Nothing()


if __name__ == "__main__":
    OPERATIONS[nothing.name] = nothing
    sys.argv[1:] = ["mcp"]
    main()

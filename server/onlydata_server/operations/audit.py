"""Checking the graph."""

from onlydata.hygiene import audit as auditing
from onlydata_server.operations.arguments import Arguments
from onlydata_server.operations.operation import Context, operation


@operation("reader", "reads")
def audit(context: Context, arguments: Arguments) -> auditing.AuditResult:
    """Check every axiom (one owner a domain, no half merge…) and every taxonomy for drift, with
    counts and samples. Use it to learn whether the graph is sound. It repairs nothing.
    """
    return auditing.audit(context.db)

"""Every operation, and which of them a caller may use."""

from importlib import import_module
from typing import Any

from onlydata.errors import InputError
from onlydata_server.operations.arguments import did_you_mean
from onlydata_server.operations.operation import Operation
from onlydata_server.operations.roles import Role, includes

# The modules of this package that hold operations, in the order in which they are listed.
AREAS = (
    "entities",
    "datasets",
    "activity",
    "audit",
    "morning",
    "reviews",
    "curation",
    "files",
)

OPERATIONS: dict[str, Operation[Any, Any]] = {
    member.name: member
    for area in AREAS
    for member in vars(import_module(f"{__package__}.{area}")).values()
    if isinstance(member, Operation)
}


def operations_for(role: Role, *, stdio: bool) -> list[Operation[Any, Any]]:
    return [
        operation
        for operation in OPERATIONS.values()
        if includes(role, operation.role) and (stdio or not operation.stdio_only)
    ]


def find_operation(name: str, role: Role, *, stdio: bool) -> Operation[Any, Any]:
    allowed = {operation.name: operation for operation in operations_for(role, stdio=stdio)}
    if name in allowed:
        return allowed[name]
    offer = f"The tools here are {', '.join(allowed)}."
    if name not in OPERATIONS:
        raise InputError(f"There is no tool {name!r}.{did_you_mean(name, list(allowed))} {offer}")
    least = OPERATIONS[name].role
    if not includes(role, least):
        raise InputError(f"{name} needs the role {least}, and yours is {role}. {offer}")
    raise InputError(f"{name} touches files, so it is offered on stdio only. {offer}")

"""Every operation, and which of them a caller may use."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any, get_args

from onlydata.errors import InputError
from onlydata.roles import Role, includes
from onlydata_server import operations as package
from onlydata_server.operations.arguments import did_you_mean
from onlydata_server.operations.operation import Operation

_MODULES = [
    import_module(f"{__package__}.{found.name}")
    for found in iter_modules(package.__path__)
    if found.name != "registry"
]

# Any module of this package may define operations. Those of the least role are listed first.
OPERATIONS: dict[str, Operation[Any, Any]] = {
    member.name: member
    for role in get_args(Role)
    for module in _MODULES
    for member in vars(module).values()
    if isinstance(member, Operation) and member.role == role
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

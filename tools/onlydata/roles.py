"""The roles, least first. Each may also do what those before it may."""

from typing import Literal, get_args

Role = Literal["reader", "discovery", "curator"]
ROLES: tuple[Role, ...] = get_args(Role)


def includes(role: Role, least: Role) -> bool:
    return ROLES.index(role) >= ROLES.index(least)

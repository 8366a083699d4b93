"""The staff that a page declares in schema.org's JSON-LD."""

from collections.abc import Iterator, Sequence
from typing import Any

from onlydata.enrich.team.staff import Member, member
from onlydata.enrich.team.wording import LONGEST_TITLE
from onlydata.identity.names import core_words
from onlydata.identity.person_names import parse_person_name
from onlydata.outside.documents import tidy

Node = dict[str, Any]

_STAFF = ("employee", "employees", "founder", "founders", "member", "members")
_HOLDERS = ("mainEntity", "about", "itemListElement", "item", "publisher", "provider", "department")
_OUTSIDERS = ("author", "creator", "alumni", "reviewedBy", "performer", "customer")
_DEEPEST = 8


def declared_staff(items: Sequence[Node], company: str) -> Iterator[Member]:
    by_id = {item["@id"]: item for item in items if isinstance(item.get("@id"), str)}
    outsiders = [each for item in items for key in _OUTSIDERS for each in _nodes(item, key, by_id)]
    organisations = [item for item in items if _nodes(item, "employee", by_id)]
    pending: list[tuple[Node, str | None, int]] = [(item, None, 0) for item in reversed(items)]
    seen: set[tuple[int, str | None]] = set()
    while pending:
        node, relation, depth = pending.pop()
        if depth > _DEEPEST or (id(node), relation) in seen or "endDate" in node:
            continue
        seen.add((id(node), relation))
        if "Person" not in str(node.get("@type")):
            # A Role stands between an organisation and a person, and holds the title.
            role = {"jobTitle": node["roleName"]} if "roleName" in node else {}
            pending += [
                (each | role if role else each, key, depth + 1)
                for key in reversed((*_STAFF, *_HOLDERS))
                for each in reversed(_nodes(node, key, by_id))
            ]
            continue
        employers = _nodes(node, "worksFor", by_id)
        is_ours = any(each in organisations or _is_company(each, company) for each in employers)
        if relation in _STAFF or is_ours or not (employers or node in outsiders):
            founded = "Founder" if relation in ("founder", "founders") else ""
            parts = [_text(node.get(key)) for key in ("givenName", "familyName")]
            typed = _text(node.get("name")) or " ".join(parts)
            name, title = parse_person_name(typed), _text(node.get("jobTitle")) or founded
            is_whole = name and 0 < len(title) <= LONGEST_TITLE
            if name and is_whole and (one := member(name, title, f"{typed}, {title}", company)):
                yield one


def _nodes(node: Node, key: str, by_id: dict[str, Node]) -> list[Node]:
    value = node.get(key)
    given = value if isinstance(value, list) else [value]
    named = [{"name": each} if isinstance(each, str) else each for each in given]
    return [by_id.get(str(each.get("@id")), each) for each in named if isinstance(each, dict)]


def _is_company(employer: Node, company: str) -> bool:
    name = _text(employer.get("name"))
    return not name or core_words(name)[:1] == core_words(company)[:1]


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(tidy(each) for each in value if isinstance(each, str))
    return tidy(value) if isinstance(value, str) else ""

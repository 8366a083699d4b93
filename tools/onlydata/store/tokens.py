"""Bearer tokens, browser sessions and sign-in links. Only their digests are stored."""

import hashlib
import secrets
import unicodedata
from datetime import datetime, timedelta
from typing import NamedTuple

from psycopg.rows import class_row
from pydantic import BaseModel

from onlydata.errors import InputError, NotFoundError
from onlydata.roles import Role
from onlydata.store.database import Connection

SESSION_LIFE = timedelta(days=30)
LINK_LIFE = timedelta(hours=1)
_LONGEST_NAME = 64
_SHOWN = "name, role, created_at, revoked_at"


class Holder(NamedTuple):
    """Whom a secret stands for."""

    name: str
    role: Role
    token_id: int | None = None


class Token(BaseModel):
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None


class NewToken(Token):
    token: str


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def create_token(conn: Connection, name: str, role: Role) -> NewToken:
    name, secret = _clean_name(name), f"od_{new_secret()}"
    made = conn.cursor(row_factory=class_row(Token)).execute(
        f"""INSERT INTO od_tokens (name, role, digest) VALUES (%s, %s, %s)
            ON CONFLICT DO NOTHING RETURNING {_SHOWN}""",
        [name, role, secret_digest(secret)],
    )
    if (token := made.fetchone()) is None:
        raise InputError(f"There is a token named {name!r}. Revoke it, or choose another name.")
    return NewToken(**dict(token), token=secret)


def list_tokens(conn: Connection) -> list[Token]:
    rows = conn.cursor(row_factory=class_row(Token))
    return rows.execute(f"SELECT {_SHOWN} FROM od_tokens ORDER BY id").fetchall()


def revoke_token(conn: Connection, name: str) -> Token:
    """Revoke by name or, for a token that was found lying about, by the token itself."""
    revoked = conn.cursor(row_factory=class_row(Token)).execute(
        f"""UPDATE od_tokens SET revoked_at = now()
            WHERE (lower(name) = lower(%s) OR digest = %s) AND revoked_at IS NULL
            RETURNING {_SHOWN}""",
        [_clean_name(name), secret_digest(name)],
    )
    if (token := revoked.fetchone()) is None:
        raise NotFoundError("No live token has that name. See `onlydata token list`.")
    return token


def token_holder(conn: Connection, token: str) -> Holder | None:
    query = "SELECT name, role, id FROM od_tokens WHERE digest = %s AND revoked_at IS NULL"
    return _holder(conn, query, token)


def open_session(conn: Connection, holder: Holder, *, is_link: bool = False) -> str:
    """Return the secret for a browser's cookie, or for a link that signs in once."""
    secret = new_secret()
    conn.execute("DELETE FROM od_sessions WHERE expires_at < now()")
    conn.execute(
        """INSERT INTO od_sessions (digest, is_link, name, role, token_id, expires_at)
           VALUES (%s, %s, %s, %s, %s, now() + %s)""",
        [secret_digest(secret), is_link, *holder, LINK_LIFE if is_link else SESSION_LIFE],
    )
    return secret


def session_holder(conn: Connection, secret: str) -> Holder | None:
    query = """SELECT s.name, s.role, s.token_id
               FROM od_sessions s LEFT JOIN od_tokens t ON t.id = s.token_id
               WHERE s.digest = %s AND NOT is_link AND expires_at > now() AND revoked_at IS NULL"""
    return _holder(conn, query, secret)


def spend_link(conn: Connection, secret: str) -> Holder | None:
    query = """DELETE FROM od_sessions WHERE digest = %s AND is_link AND expires_at > now()
               RETURNING name, role, token_id"""
    return _holder(conn, query, secret)


def close_session(conn: Connection, secret: str) -> None:
    conn.execute("DELETE FROM od_sessions WHERE digest = %s", [secret_digest(secret)])


def _holder(conn: Connection, query: str, secret: str) -> Holder | None:
    row = conn.execute(query, [secret_digest(secret)]).fetchone()
    return Holder(*row) if row else None


def secret_digest(secret: str) -> bytes:
    # A secret is 256 random bits, so it needs neither salt nor a slow hash.
    return hashlib.sha256(secret.strip().encode(errors="replace")).digest()


def _clean_name(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise InputError(f"A token's name is 1 to {_LONGEST_NAME} printable characters.")
    return name

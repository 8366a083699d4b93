"""Writes many rows at once."""

from collections.abc import Iterable, Sequence

from psycopg import sql

from onlydata.store.connections import Connection


def copy_rows(
    conn: Connection, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """COPY the rows into the table. A flat list is an array; give JSON as text or `Jsonb`."""
    statement = sql.SQL("COPY {} ({}) FROM STDIN").format(
        sql.Identifier(table), sql.SQL(", ").join(map(sql.Identifier, columns))
    )
    with conn.cursor() as cursor, cursor.copy(statement) as copy:
        for row in rows:
            copy.write_row([_array(cell) if type(cell) is list else cell for cell in row])


def _array(items: list[object]) -> str:
    # psycopg writes arrays in Python, several times slower than this.
    quoted = [
        "NULL" if item is None else '"' + str(item).replace("\\", "\\\\").replace('"', '\\"') + '"'
        for item in items
    ]
    return "{" + ",".join(quoted) + "}"

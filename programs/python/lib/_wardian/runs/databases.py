"""Pickles SQLite's connections, cursors and rows. A database in memory goes with its connection."""

import functools
import sqlite3
from collections.abc import Sequence
from typing import Any

from .definitions import Reduced

_ATTRIBUTES = ("row_factory", "text_factory", "isolation_level", "autocommit")
_PRAGMAS = ("foreign_keys", "query_only", "recursive_triggers", "busy_timeout")

_connect = sqlite3.connect
# What each connection was opened with, by its id. It cannot be asked.
_arguments: dict[int, tuple[tuple[Any, ...], dict[str, Any]]] = {}
# Looking for a cursor's next row uses that row up, so the answer is kept.
_unfinished: list[sqlite3.Cursor] = []


def note_connections() -> None:
    @functools.wraps(_connect, assigned=("__name__", "__qualname__", "__doc__"))
    def connect(database: Any, *args: Any, **keywords: Any) -> Any:
        connection = _connect(database, *args, **keywords)
        _arguments[id(connection)] = (database, *args), keywords
        return connection

    connect.__module__ = "sqlite3"
    vars(sqlite3)["connect"] = connect


def _is_closed(connection: sqlite3.Connection) -> bool:
    try:
        connection.cursor()
    except sqlite3.ProgrammingError:
        return True
    return False


def _reduce_connection(connection: sqlite3.Connection) -> Reduced:
    if _is_closed(connection):
        return load_closed, ()
    attributes = {name: getattr(connection, name) for name in _ATTRIBUTES}
    cursor = sqlite3.Cursor(connection)
    connection.text_factory = str
    try:
        paths = {name: path for _, name, path in cursor.execute("PRAGMA database_list")}
        pragmas = {name: cursor.execute(f"PRAGMA {name}").fetchone()[0] for name in _PRAGMAS}
    finally:
        connection.text_factory = attributes["text_factory"]
    if "temp" in paths and cursor.execute("SELECT 1 FROM temp.sqlite_schema").fetchall():
        raise sqlite3.NotSupportedError("it has temporary tables")
    paths.pop("temp", None)
    if connection.in_transaction and connection.total_changes and any(paths.values()):
        raise sqlite3.NotSupportedError("its open transaction is rolled back; call commit() before a run ends")
    # SQLite has no image of a database that is empty.
    in_memory = [name for name, path in paths.items() if not path]
    filled = [name for name in in_memory if cursor.execute(f"PRAGMA {_quoted(name)}.page_count").fetchone()[0]]
    images = {name: connection.serialize(name=name) for name in filled}
    (database, *args), keywords = _arguments.get(id(connection), (("",), {}))
    if not keywords.get("uri"):
        database = paths["main"] or ":memory:"
    return load_connection, ((database, *args), keywords, paths, images, pragmas, attributes)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def load_connection(
    args: tuple[Any, ...],
    keywords: dict[str, Any],
    paths: dict[str, str],
    images: dict[str, bytes],
    pragmas: dict[str, int],
    attributes: dict[str, Any],
) -> sqlite3.Connection:
    # SQLite would make an empty database in the place of one that is gone.
    for path in filter(None, paths.values()):
        open(path, "rb").close()
    connection: sqlite3.Connection = sqlite3.connect(*args, **keywords)
    connection.autocommit = True
    for name in list(paths)[1:]:
        connection.execute("ATTACH ? AS ?", (paths[name], name))
    for name, image in images.items():
        connection.deserialize(image, name=name)
    for name, value in pragmas.items():
        connection.execute(f"PRAGMA {name} = {value}")
    for name, value in attributes.items():
        setattr(connection, name, value)
    return connection


def load_closed() -> sqlite3.Connection:
    connection = _connect(":memory:")
    connection.close()
    return connection


def _reduce_cursor(cursor: sqlite3.Cursor) -> Reduced:
    try:
        if cursor not in _unfinished and cursor.fetchmany(1):
            _unfinished.append(cursor)
    except sqlite3.ProgrammingError:
        return load_closed_cursor, ()
    if cursor in _unfinished:
        raise sqlite3.NotSupportedError("it has rows that were not fetched")
    columns = [column[0] for column in cursor.description or ()]
    return load_cursor, (cursor.connection, columns, cursor.row_factory, cursor.arraysize)


def load_cursor(connection: sqlite3.Connection, columns: Sequence[str], row_factory: Any, size: int) -> sqlite3.Cursor:
    cursor = connection.cursor()
    if columns:
        cursor.execute(f"SELECT {', '.join(f'NULL AS {_quoted(column)}' for column in columns)} WHERE 0")
    cursor.row_factory, cursor.arraysize = row_factory, size
    return cursor


def load_closed_cursor() -> sqlite3.Cursor:
    cursor = _connect(":memory:").cursor()
    cursor.connection.close()
    return cursor


@functools.cache
def _cursor_with(columns: tuple[str, ...]) -> sqlite3.Cursor:
    return load_cursor(_connect(":memory:"), columns, None, 1)


def load_row(columns: tuple[str, ...], values: tuple[Any, ...]) -> sqlite3.Row:
    return sqlite3.Row(_cursor_with(columns), values)


REDUCERS: dict[type, Any] = {
    sqlite3.Connection: _reduce_connection,
    sqlite3.Cursor: _reduce_cursor,
    sqlite3.Row: lambda row: (load_row, (tuple(row.keys()), tuple(row))),
}

"""An open connection, and the short ways to ask it something."""

from typing import Any, cast

import psycopg

from metraz.errors import ServerError

Connection = psycopg.Connection[Any]


def value(db: Connection, query: Any, *parameters: Any) -> Any:
    row = db.execute(query, parameters or None).fetchone()
    return row[0] if row else None


def rows(db: Connection, query: Any, parameters: Any = None) -> list[dict[str, Any]]:
    return db.cursor(row_factory=psycopg.rows.dict_row).execute(query, parameters).fetchall()


def installed_fingerprint(db: Connection) -> str | None:
    try:
        if value(db, "select to_regclass('metraz.installation')") is None:
            return None
        return cast(str | None, value(db, "select fingerprint from metraz.installation"))
    except psycopg.errors.InsufficientPrivilege:
        user = db.info.user
        raise ServerError(f"{user} may not read Metraż's data. As a superuser: GRANT metraz_reader TO {user}") from None


def find_extensions(db: Connection) -> None:
    """Puts PostGIS and our extension on the search path, in whichever schemas they were created."""
    db.execute("""
        select set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), ''),
                                                   string_agg(extnamespace::regnamespace::text, ', ')), false)
        from pg_extension where extname in ('postgis', 'metraz')
    """)

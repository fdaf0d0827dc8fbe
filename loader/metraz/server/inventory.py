"""Which views and functions of a database are ours, and whether CREATE OR REPLACE can turn one into another."""

from dataclasses import dataclass
from pathlib import Path

from psycopg import sql

from metraz.db.connection import Connection, rows, value
from metraz.server.dependents import Address
from metraz.server.privileges import Target

# Users may keep their own objects in our schema, so each upgrade lists ours. A view outlives dump and restore.
LIST_VIEW = "metraz._definitions"
UNLISTED_FILE = Path(__file__).with_name("unlisted.txt")

# Every view and function in the schema, or else in the extension.
DEFINITIONS = """
    with views as (
        select c.tableoid, c.oid, relnamespace as namespace, relname as name, query.xmin, '' as arguments,
               '' as arguments_with_defaults, 0 as argument_count, 0 as default_count, '' as result,
               true as has_parsed_body,
               array(select quote_ident(attname) from pg_attribute where attrelid = c.oid order by attnum) as columns,
               array(select format_type(atttypid, atttypmod)
                            || coalesce(' collate ' || nullif(attcollation, 0)::regcollation::text, '')
                     from pg_attribute where attrelid = c.oid order by attnum) as column_types
        from pg_class as c join pg_rewrite as query on ev_class = c.oid and rulename = '_RETURN'
        where relkind = 'v'
    ), functions as (
        select p.tableoid, p.oid, pronamespace, proname, p.xmin, pg_get_function_identity_arguments(p.oid),
               pg_get_function_arguments(p.oid), pronargs, pronargdefaults, pg_get_function_result(p.oid),
               prosqlbody is not null,
               array(select quote_ident(attname) from pg_attribute
                     where attrelid = t.typrelid and attnum > 0 and not attisdropped order by attnum)
               || array(select quote_ident(name) from unnest(proargnames, proargmodes) as argument (name, mode)
                        where mode in ('o', 'b', 't')),
               '{}'::text[]
        from pg_proc as p join pg_type as t on t.oid = prorettype
        where prokind = 'f'
    )
    select tableoid::regclass::text as catalog, oid, (pg_identify_object(tableoid, oid, 0)).identity, name,
           xmin::text as written_in, arguments, arguments_with_defaults, argument_count, default_count, result,
           has_parsed_body, columns, column_types
    from (table views union all table functions) as defined
"""
IN_SCHEMA = "where namespace = to_regnamespace('metraz')"
IN_EXTENSION = """
    where oid = any (array(select objid from pg_depend where classid = 'pg_proc'::regclass and deptype = 'e'
                           and refobjid = (select oid from pg_extension where extname = 'metraz')))
      and tableoid = 'pg_proc'::regclass
"""


@dataclass
class Definition:
    """A view or a function, as the catalog has it."""

    catalog: str
    oid: int
    # With the schema, and a function's argument types.
    identity: str
    name: str
    # The transaction that last created or replaced it.
    written_in: str
    arguments: str
    arguments_with_defaults: str
    argument_count: int
    default_count: int
    result: str
    # PostgreSQL tracks what a parsed body uses, and not what a quoted one does.
    has_parsed_body: bool
    # A view's, or those of a function's result.
    columns: list[str]
    column_types: list[str]

    @property
    def address(self) -> Address:
        return Address(self.catalog, self.oid)

    @property
    def is_view(self) -> bool:
        return self.catalog == "pg_class"

    @property
    def kind(self) -> str:
        return "view" if self.is_view else "function"

    @property
    def target(self) -> Target:
        return Target("table" if self.is_view else "routine", self.identity)

    def keeps_columns_in(self, later: Definition) -> bool:
        return later.columns[: len(self.columns)] == self.columns

    def can_be_replaced_by(self, later: Definition) -> bool:
        """PostgreSQL's rule: a view may only gain columns at its end, and a function only defaults."""
        if self.is_view:
            return self.keeps_columns_in(later) and later.column_types[: len(self.columns)] == self.column_types
        is_called_alike = (later.arguments, later.result) == (self.arguments, self.result)
        return is_called_alike and later.default_count >= self.default_count


def _read(db: Connection, where: str) -> dict[str, Definition]:
    return {row["identity"]: Definition(**row) for row in rows(db, DEFINITIONS + where)}


def in_extension(db: Connection) -> dict[str, Definition]:
    return _read(db, IN_EXTENSION)


def in_schema(db: Connection) -> dict[str, Definition]:
    """Ours and users' alike."""
    return _read(db, IN_SCHEMA)


def ours_in_schema(db: Connection) -> dict[str, Definition]:
    found = in_schema(db)
    if LIST_VIEW in found:
        listed = value(db, f"select array(table {LIST_VIEW})")
        return {identity: each for identity, each in found.items() if identity in listed}
    if value(db, "select to_regclass('metraz.installation')") is None:
        return {}
    unlisted = UNLISTED_FILE.read_text(encoding="utf-8").splitlines()
    return {identity: each for identity, each in found.items() if _unlisted_name(each) in unlisted}


def _unlisted_name(definition: Definition) -> str | None:
    """How `unlisted.txt` would name it."""
    if definition.is_view or definition.name.startswith("_"):
        return definition.name
    first_argument = definition.arguments.partition(" ")[0]
    if first_argument in ("", "location", "query"):
        return f"{definition.name}/{definition.argument_count}"
    return None


def list_as_ours(db: Connection, identities: list[str]) -> None:
    query = sql.SQL(f"create or replace view {LIST_VIEW} (identity) as select unnest({{}}::text[])")
    db.execute(query.format(sql.Literal(sorted(identities))))
    # A reader's pg_dump needs it.
    db.execute(f"grant select on {LIST_VIEW} to metraz_reader, metraz_loader")

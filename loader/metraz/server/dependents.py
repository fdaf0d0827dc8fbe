"""What users built on our views and functions: taken down before one of those is dropped, and then put back.

All of it happens inside the upgrade's transaction. A user's query is parsed here, and never run.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import psycopg
from psycopg import sql

from metraz.db.connection import Connection, rows, value
from metraz.errors import ServerError
from metraz.server import privileges

# A view's row type and the rule that holds its query count as the view itself, on either side of a dependency.
DIRECT_DEPENDENTS = """
    with recursive parts (classid, objid) as (
        select %(catalog)s::regclass::oid, %(oid)s::oid
        union
        select d.classid, d.objid
        from parts as p join pg_depend as d on (d.refclassid, d.refobjid) = (p.classid, p.objid)
        where d.deptype = 'i' and d.classid = 'pg_type'::regclass
    )
    select distinct case when query.oid is null then d.classid::regclass::text else 'pg_class' end,
           coalesce(query.ev_class, d.objid)
    from parts as p
    join pg_depend as d on (d.refclassid, d.refobjid) = (p.classid, p.objid) and d.deptype in ('n', 'a')
    left join pg_rewrite as query on (query.tableoid, query.oid, query.rulename) = (d.classid, d.objid, '_RETURN')
    order by 1, 2
"""
# For each catalog, the statements that make one of its objects. No row means that we cannot make it.
CREATION = {
    "pg_class": """
        select format('create view %%s %%s as %%s', name, options, query) from relation where relkind = 'v'
        union all
        select format('create materialized view %%s using %%I %%s %%s as %%s with no data',
                      name, (select amname from pg_am where oid = relam), options, 'tablespace ' || tablespace, query)
        from relation where relkind = 'm'
        union all
        select concat_ws('; ', pg_get_indexdef(indexrelid), 'alter index ' || name || ' set tablespace ' || tablespace,
                         case when indisclustered
                              then format('alter table %%s cluster on %%I', indrelid::regclass, relname) end)
        from relation join pg_index on indexrelid = oid where relkind = 'i' and not relispartition""",
    "pg_proc": "select pg_get_functiondef(oid) from pg_proc where oid = %(oid)s and prokind in ('f', 'p')",
    "pg_trigger": "select pg_get_triggerdef(oid) from pg_trigger where oid = %(oid)s and tgenabled = 'O'",
    "pg_rewrite": "select pg_get_ruledef(oid) from pg_rewrite where oid = %(oid)s and ev_enabled = 'O'",
    "pg_attrdef": """
        select format('alter table only %%s alter %%I set default %%s',
                      adrelid::regclass, attname, pg_get_expr(adbin, adrelid))
        from pg_attrdef join pg_attribute on (attrelid, attnum) = (adrelid, adnum)
        where oid = %(oid)s and attgenerated = ''""",
}
WITH_RELATION = """
    with relation as (
        select c.*, c.oid::regclass::text as name, rtrim(pg_get_viewdef(c.oid), ';') as query,
               (select quote_ident(spcname) from pg_tablespace where oid = c.reltablespace) as tablespace,
               (select 'with (' || string_agg(format('%%I = %%L', option_name, option_value), ', ') || ')'
                from pg_options_to_table(c.reloptions)) as options
        from pg_class as c where c.oid = %(oid)s and c.relpersistence <> 't'
    )
"""
DROP_DEFAULT = """
    select format('alter table only %%s alter %%I drop default', adrelid::regclass, attname)
    from pg_attrdef join pg_attribute on (attrelid, attnum) = (adrelid, adnum) where oid = %s
"""
COMMENTS = """
    select format('comment on %%s %%s is %%L', case objsubid when 0 then type else 'column' end, identity, description)
    from pg_description, pg_identify_object(classoid, objoid, objsubid)
    where classoid = %(catalog)s::regclass and objoid = %(oid)s
"""
COLUMN_TYPES = """
    select quote_ident(attname), format_type(atttypid, atttypmod)
    from pg_attribute where attrelid = %s::regclass and attnum > 0 order by attnum
"""
GRANTED_AS = {"view": "table", "materialized view": "table", "function": "routine", "procedure": "routine"}


class Address(NamedTuple):
    """Any object of the database: the catalog that holds it, such as `pg_proc`, and its row there."""

    catalog: str
    oid: int


@dataclass
class Dependent:
    """All that it takes to make a user's object again."""

    kind: str
    name: str
    creation: str
    comments: list[str]
    rights: privileges.Privileges | None = None
    # The temporary table that holds a materialized view's rows meanwhile.
    rows_table: str | None = None

    def __str__(self) -> str:
        return f"the {self.kind} {self.name}"


def refusal(what: object, reason: str) -> ServerError:
    return ServerError(
        f"the upgrade cannot keep {what}: {reason}. Nothing was changed. "
        "Save its definition and any rows that it holds, drop it, run `metraz db upgrade`, and then make it again."
    )


@contextmanager
def refusing_on_error(what: object) -> Iterator[None]:
    try:
        yield
    except (psycopg.ProgrammingError, psycopg.DataError, psycopg.IntegrityError, psycopg.InternalError) as error:
        reasons = filter(None, (error.diag.message_primary, error.diag.message_detail))
        raise refusal(what, "; ".join(reasons)) from error


def directly_on(db: Connection, address: Address) -> list[Address]:
    found = (Address(*row) for row in db.execute(DIRECT_DEPENDENTS, address._asdict()))
    return [each for each in found if each != address]


def in_dropping_order(db: Connection, addresses: Iterable[Address]) -> list[Address]:
    """These objects and all that is built on them, each before anything that it needs."""
    ordered: list[Address] = []
    seen: set[Address] = set()

    def visit(address: Address) -> None:
        if address not in seen:
            seen.add(address)
            for dependent in directly_on(db, address):
                visit(dependent)
            ordered.append(address)

    for address in addresses:
        visit(address)
    return ordered


def take_down(db: Connection, address: Address) -> Dependent:
    """Drops a user's object, on which nothing may depend any longer."""
    dependent = _describe(db, address)
    if dependent.kind in GRANTED_AS:
        dependent.rights = privileges.read(db, _target(dependent))
    if dependent.kind == "materialized view":
        dependent.rows_table = _copy_rows(db, address.oid, dependent.name)
    with refusing_on_error(dependent):
        if address.catalog == "pg_attrdef":
            db.execute(value(db, DROP_DEFAULT, address.oid))
        else:
            db.execute(f"drop {dependent.kind} {dependent.name}")
    return dependent


def put_back(db: Connection, dependent: Dependent) -> None:
    # A quoted body may name something that is put back later.
    db.execute("set local check_function_bodies = off")
    with refusing_on_error(dependent):
        db.execute(dependent.creation)
        if dependent.rows_table:
            _refill(db, dependent, dependent.rows_table)
        # The owner comes before any index is put back, since PostgreSQL builds one with the owner's rights.
        if dependent.rights:
            privileges.replace(db, _target(dependent), dependent.rights)
        for comment in dependent.comments:
            db.execute(comment)


def _target(dependent: Dependent) -> privileges.Target:
    return privileges.Target(GRANTED_AS[dependent.kind], dependent.name)


def _describe(db: Connection, address: Address) -> Dependent:
    parameters = address._asdict()
    (named,) = rows(db, "select * from pg_identify_object(%(catalog)s::regclass, %(oid)s, 0)", parameters)
    creation = None
    if address.catalog in CREATION:
        creation = db.execute(WITH_RELATION + CREATION[address.catalog], parameters).fetchone()
    if creation is None:
        reason = "it needs a view or function that this release changes, and cannot be made again automatically"
        raise refusal(f"the {named['type']} {named['identity']}", reason)
    comments = [comment for (comment,) in db.execute(COMMENTS, parameters)]
    return Dependent(named["type"], named["identity"], creation[0], comments)


def _copy_rows(db: Connection, oid: int, name: str) -> str | None:
    """The temporary table with a materialized view's rows, or None if the view was never filled."""
    if not value(db, "select relispopulated from pg_class where oid = %s", oid):
        return None
    table = sql.Identifier("pg_temp", f"{oid}: rows of {name}").as_string(db)
    db.execute(f"create table {table} as table {name}")
    return table


def _refill(db: Connection, view: Dependent, rows_table: str) -> None:
    """Gives a new materialized view the rows of the old.

    REFRESH would give today's answers instead, and nothing else may write to such a view. So the catalog calls it a
    table for one statement, which no other session can see.
    """
    earlier_types = dict(db.execute(COLUMN_TYPES, [rows_table]).fetchall())
    columns = []
    for column, new_type in db.execute(COLUMN_TYPES, [view.name]).fetchall():
        earlier_type = earlier_types[column]
        if new_type == earlier_type:
            columns.append(column)
            continue
        converted = f"{column}::{new_type}"
        if value(db, f"select exists (select from {rows_table} where {converted}::{earlier_type} <> {column})"):
            raise refusal(view, f"its column {column} would become {new_type}, which cannot hold its values")
        columns.append(converted)
    mark_as = "update pg_class set relkind = %s, relispopulated = true where oid = %s::regclass"
    db.execute(mark_as, ["r", view.name])
    db.execute(f"insert into {view.name} select {', '.join(columns)} from {rows_table}")
    db.execute(mark_as, ["m", view.name])
    db.execute(f"drop table {rows_table}")

"""Who owns a view or a function and who may use it, carried over to the one that takes its place."""

from dataclasses import dataclass
from typing import NamedTuple

from metraz.db.connection import Connection, value

# Each access list of one object: a function has one, and a view has one more for each column.
ACCESS_LISTS = """
    select proowner as owner, null::name as column_name, coalesce(proacl, acldefault('f', proowner)) as acl
    from pg_proc where %(kind)s = 'routine' and oid = %(oid)s
    union all
    select relowner, null, coalesce(relacl, acldefault('r', relowner))
    from pg_class where %(kind)s = 'table' and oid = %(oid)s
    union all
    select null, attname, attacl
    from pg_attribute where %(kind)s = 'table' and attrelid = %(oid)s and attnum > 0
"""
OWNER = f"select owner::regrole::text from ({ACCESS_LISTS}) as lists where owner is not null"
# A list names a role before those to whom that role has passed its right.
GRANTS = f"""
    select privilege_type, quote_ident(column_name), grantor::regrole::text,
           case grantee when 0 then 'public' else grantee::regrole::text end, is_grantable
    from ({ACCESS_LISTS}) as lists, aclexplode(acl) with ordinality
    order by column_name nulls first, ordinality
"""
COLUMNS = "select array(select quote_ident(attname) from pg_attribute where attrelid = %s)"


class Target(NamedTuple):
    """An object as GRANT names it. `kind` is "routine", or "table" for any view."""

    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class Grant(NamedTuple):
    privilege: str
    column: str | None
    grantor: str
    grantee: str
    may_pass_on: bool


@dataclass
class Privileges:
    owner: str
    grants: list[Grant]

    @property
    def grantees(self) -> set[str]:
        return {grant.grantee for grant in self.grants}


def _oid(db: Connection, target: Target) -> int:
    cast = "regprocedure" if target.kind == "routine" else "regclass"
    return int(value(db, f"select %s::{cast}::oid", target.name))


def read(db: Connection, target: Target) -> Privileges:
    parameters = {"kind": target.kind, "oid": _oid(db, target)}
    ((owner,),) = db.execute(OWNER, parameters)
    return Privileges(owner, [Grant(*row) for row in db.execute(GRANTS, parameters)])


def add(db: Connection, target: Target, earlier: Privileges) -> None:
    """Gives `target` the earlier owner and grants. Named roles keep what it already grants them."""
    db.execute(f"alter {target} owner to {earlier.owner}")
    if "public" not in earlier.grantees:
        db.execute(f"revoke all on {target} from public")
    columns = value(db, COLUMNS, _oid(db, target))
    for grant in earlier.grants:
        if grant.column is None or grant.column in columns:
            _grant(db, target, grant, earlier.owner)


def replace(db: Connection, target: Target, earlier: Privileges) -> None:
    """Gives `target` the earlier owner and grants, and takes away any that default privileges gave it."""
    for grantee in read(db, target).grantees:
        db.execute(f"revoke all on {target} from {grantee}")
    add(db, target, earlier)


def _grant(db: Connection, target: Target, grant: Grant, owner: str) -> None:
    column = f"({grant.column})" if grant.column else ""
    option = "with grant option" if grant.may_pass_on else ""
    statement = f"grant {grant.privilege} {column} on {target} to {grant.grantee} {option}"
    if grant.grantor == owner:
        db.execute(statement)
    else:
        # So that the role that gave it can still revoke it.
        db.execute(f"set local role {grant.grantor}; {statement}; reset role")

"""The SQL reference, written from the comments in a database: `python -m metraz.server.reference`."""

import sys
from pathlib import Path

from metraz.db.connection import Connection, rows
from metraz.server.session import connect

# A function with an underscore first is internal, and so is a table that has no comment.
PUBLIC_OBJECTS = """
    select pronamespace = 'metraz'::regnamespace as in_schema, proname as name,
           obj_description(oid, 'pg_proc') as comment,
           array(select concat_ws(' ', argument, format_type(type, null),
                                  'DEFAULT ' || pg_get_function_arg_default(p.oid, n::int))
                 from unnest(proargnames, coalesce(proallargtypes, proargtypes::oid[]), proargmodes) with ordinality
                      as a (argument, type, mode, n)
                 where coalesce(mode, 'i') in ('i', 'b') order by n) as arguments,
           coalesce(nullif(array(
               select argument || ' ' || format_type(type, null)
               from unnest(proargnames, proallargtypes, proargmodes) as a (argument, type, mode)
               where mode in ('o', 'b', 't')
               union all
               select attname || ' ' || format_type(atttypid, null) from pg_attribute
               where attrelid = (select typrelid from pg_type where oid = prorettype) and attnum > 0
           ), '{}'), array[format_type(prorettype, null)]) as columns
    from pg_proc as p
    where proname !~ '^_' and (pronamespace = 'metraz'::regnamespace or oid in (
        select objid from pg_depend
        where deptype = 'e' and refobjid = (select oid from pg_extension where extname = 'metraz')))
    union all
    select true, relname, obj_description(oid, 'pg_class'), null,
           array(select attname || ' ' || format_type(atttypid, null) from pg_attribute
                 where attrelid = c.oid and attnum > 0 and not attisdropped order by attnum)
    from pg_class as c
    where relnamespace = 'metraz'::regnamespace and relname !~ '^_'
      and (relkind = 'v' or obj_description(oid, 'pg_class') is not null)
    order by 1, 2, 4
"""
HEADING = """\
# SQL reference

Written by `make reference` from each object's `COMMENT`, which `\\df+` and `\\d+` show too. [SQL](sql.md) has examples.
"""


def _listed(items: list[str]) -> str:
    plain = (item.replace("double precision", "float8").replace(" DEFAULT ", " = ").split("::")[0] for item in items)
    return ", ".join(f"`{item}`" for item in plain) or "none"


def reference(db: Connection) -> str:
    parts = [HEADING]
    for each in rows(db, PUBLIC_OBJECTS):
        is_function = each["arguments"] is not None
        parts.append(f"## {'metraz.' * each['in_schema']}{each['name']}{'()' * is_function}\n\n{each['comment']}\n")
        arguments = f"- Arguments: {_listed(each['arguments'])}\n" if is_function else ""
        parts.append(f"{arguments}- {'Returns' if is_function else 'Columns'}: {_listed(each['columns'])}\n")
    return "\n".join(parts)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(connect()), encoding="utf-8")

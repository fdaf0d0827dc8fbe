"""Replaces an earlier release's views and functions with this one's, and keeps what users built on them.

Most are replaced in place. To find those that cannot be, the new ones are first made in a savepoint that is then
rolled back. Each outdated one is dropped, and whatever needs it is taken down and put back at the end.
"""

import re
from collections.abc import Iterable

from metraz.db.connection import Connection, value
from metraz.errors import ServerError
from metraz.server import dependents, inventory, privileges
from metraz.server.inventory import Definition

# Releases 0.2.0 and 0.3.0 gave this name to 0.1.0's `comparables`, if a user's view called it.
RENAMED_COMPARABLES = "metraz._earlier_comparables"


class Replacement:
    """One upgrade's steps, in the order in which it calls them. All are inside its transaction."""

    def __init__(self, db: Connection) -> None:
        self.db = db
        self.taken_down: list[dependents.Dependent] = []
        # Users may have granted rights on our own objects too.
        self.successors_privileges: list[tuple[privileges.Target, privileges.Privileges]] = []
        if value(db, "select to_regproc(%s)", RENAMED_COMPARABLES):
            db.execute(f"alter function {RENAMED_COMPARABLES} rename to comparables")
        self.ours_in_schema = inventory.ours_in_schema(db)
        self.users_identities = inventory.in_schema(db).keys() - self.ours_in_schema.keys()

    def update_extension(self) -> None:
        earlier = inventory.in_extension(self.db)
        later = _rehearse_extension(self.db)
        outdated = _outdated(earlier, later)
        callers = {caller for each in outdated for caller in dependents.directly_on(self.db, each.address)}
        ours = [*earlier.values(), *self.ours_in_schema.values()]
        # Our own callers are about to be replaced in place, and so need not go with what they call.
        _hollow_out(self.db, [each for each in ours if each.address in callers])
        for each in outdated:
            self.db.execute(f"alter extension metraz drop function {each.identity}")
        self._drop(outdated, earlier, later)
        self.db.execute("alter extension metraz update")

    def free_tables(self) -> None:
        """Leaves none of our views and functions in the way of a migration that drops or alters a column."""
        _hollow_out(self.db, self.ours_in_schema.values())

    def update_schema(self, script: bytes) -> None:
        present = inventory.in_schema(self.db)
        # Read again, since a migration may drop or make some.
        earlier = {identity: each for identity, each in present.items() if identity not in self.users_identities}
        later = _rehearse_schema(self.db, earlier.values(), script)
        if taken := sorted(later.keys() & self.users_identities):
            raise ServerError(
                f"this release needs the name of your {present[taken[0]].kind} {taken[0]}. Nothing was changed. "
                "Rename it or move it to another schema, and run `metraz db upgrade`."
            )
        self._drop(_outdated(earlier, later), earlier, later)
        self.db.execute(script)
        inventory.list_as_ours(self.db, list(later))

    def put_back_dependents(self) -> None:
        for target, earlier in self.successors_privileges:
            privileges.add(self.db, target, earlier)
        for dependent in reversed(self.taken_down):
            dependents.put_back(self.db, dependent)

    def _drop(self, outdated: list[Definition], earlier: dict[str, Definition], later: dict[str, Definition]) -> None:
        ours = {each.address: each for each in earlier.values()}
        reordered = [each for each in earlier.values() if _has_other_columns(each, _successor(each, earlier, later))]
        for address in dependents.in_dropping_order(self.db, [each.address for each in outdated]):
            if address in ours:
                self._drop_ours(ours[address], _successor(ours[address], earlier, later))
            else:
                called = [each for each in reordered if address in dependents.directly_on(self.db, each.address)]
                dependent = dependents.take_down(self.db, address)
                for function in called:
                    _bind_columns_by_name(dependent, function)
                self.taken_down.append(dependent)

    def _drop_ours(self, definition: Definition, successor: Definition | None) -> None:
        if successor:
            self.successors_privileges.append((successor.target, privileges.read(self.db, definition.target)))
        with dependents.refusing_on_error(f"what needs {definition.identity}"):
            self.db.execute(f"drop {definition.kind} {definition.identity}")


def _hollow_out(db: Connection, definitions: Iterable[Definition]) -> None:
    """Empties each body, so that it depends on nothing. The object stays, with all that is built on it."""
    for each in definitions:
        if each.is_view:
            typed = zip(each.columns, each.column_types, strict=True)
            nulls = ", ".join(f"null::{column_type} as {column}" for column, column_type in typed)
            db.execute(f"create or replace view {each.identity} as select {nulls}")
        elif each.has_parsed_body:
            name = each.identity.partition("(")[0]
            # PL/pgSQL would refuse an argument that shares its name with a column of the result.
            db.execute("set local check_function_bodies = off")
            db.execute(
                f"create or replace function {name}({each.arguments_with_defaults}) returns {each.result} "
                f"language plpgsql as $$ begin raise '{each.name} cannot be called during an upgrade'; end $$"
            )
            db.execute("set local check_function_bodies = on")


def _rehearse_extension(db: Connection) -> dict[str, Definition]:
    """What this release's extension defines, found by creating it afresh, and undoing that."""
    schema = value(db, "select extnamespace::regnamespace::text from pg_extension where extname = 'metraz'")
    with db.transaction(force_rollback=True):
        db.execute(f"drop extension metraz cascade; create extension metraz schema {schema}")
        return inventory.in_extension(db)


def _rehearse_schema(db: Connection, earlier: Iterable[Definition], script: bytes) -> dict[str, Definition]:
    """What `script` defines, found by running it with no earlier definition in its way, and undoing that."""
    with db.transaction(force_rollback=True):
        # Functions go first, since dropping a view would take those of its row type with it.
        for each in sorted(earlier, key=lambda each: each.is_view):
            db.execute(f"drop {each.kind} if exists {each.identity} cascade")
        untouched = {(each.oid, each.written_in) for each in inventory.in_schema(db).values()}
        db.execute(script)
        found = inventory.in_schema(db)
    return {identity: each for identity, each in found.items() if (each.oid, each.written_in) not in untouched}


def _outdated(earlier: dict[str, Definition], later: dict[str, Definition]) -> list[Definition]:
    return [
        each
        for identity, each in earlier.items()
        if identity not in later or not each.can_be_replaced_by(later[identity])
    ]


def _successor(
    definition: Definition, earlier: dict[str, Definition], later: dict[str, Definition]
) -> Definition | None:
    """The same view or function in this release, or else the one new function of that name."""
    if definition.identity in later:
        return later[definition.identity]
    namesakes = [each for each in later.values() if (each.kind, each.name) == (definition.kind, definition.name)]
    if len(namesakes) > 1:
        namesakes = [each for each in namesakes if each.identity not in earlier]
    return namesakes[0] if len(namesakes) == 1 else None


def _has_other_columns(definition: Definition, successor: Definition | None) -> bool:
    """Whether it is a function whose result's columns move or go."""
    return not definition.is_view and successor is not None and not definition.keeps_columns_in(successor)


def _bind_columns_by_name(dependent: dependents.Dependent, function: Definition) -> None:
    """PostgreSQL prints a call in FROM as `f(…) alias(a, b, c)`, which names the result's columns by position.

    Once those have moved, that would put one column's values under another's name, so the list is taken out.
    """
    column_list = re.escape(", ".join(function.columns))
    calls = len(re.findall(rf"(?<!\) )\b{function.name}\(", dependent.creation))
    dependent.creation, lists = re.subn(rf'(?<=[\w"])\({column_list}(, ordinality)?\)', "", dependent.creation)
    if lists < calls:
        raise dependents.refusal(dependent, f"it may take the columns of {function.name} by position, and they move")

"""Stores each building's type, and each type's profile, name and colour."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib import colors

from metraz.db import arrays
from metraz.db.connection import Connection, rows
from metraz.derive.steps import WRITER_LOCK
from metraz.fabric.families import FAMILY_COLOURS, class_colour

# Weighted by footprint, since sheds are many and say little. Buildings typed by imagery alone have no cell.
PROFILES = """
    select number, count(*) as buildings, exp(sum(m2 * ln(m2)) / sum(m2)) as footprint_m2,
           exp(sum(m2 * ln(storeys)) / sum(m2) filter (where storeys > 0)) as storeys,
           case when sum(cell_m2) <> 'NaN' then least(sum(m2) / sum(cell_m2), 1) end as covered_share,
           case when sum(cell_m2) <> 'NaN' then sum(m2 * wall_share) / sum(m2) end as attached_share
    from (select *, least(greatest(covered_area_m2, 1), 5000) as m2
          from typed join metraz.derived_buildings using (id)) as b
    group by number order by number
"""
RELEASE_BUILDINGS = """
    analyze typed;
    delete from metraz.fabric_buildings where building_id in (select id from typed);
    delete from metraz.fabric_types where fabric_type not in (select distinct fabric_type from metraz.fabric_buildings);
    update metraz.fabric_types as t set buildings = kept.count
    from (select fabric_type, count(*) from metraz.fabric_buildings group by fabric_type) as kept
    where kept.fabric_type = t.fabric_type
"""
TYPE_SALES = """
    select metraz._analyze_grown_tables();
    with found as materialized (
        select unnest(ids) as id, fabric_type
        from (select array_agg(id) as ids, metraz.fabric_type_at(geom) as fabric_type
              from metraz.derived_sales group by geom) as places)
    update metraz.derived_sales as s set fabric_type = found.fabric_type
    from found where found.id = s.id and found.fabric_type is distinct from s.fabric_type
"""


def _family(profile: dict[str, Any]) -> str:
    """A reading of the profile for people. It has no part in which buildings belong together."""
    size_m2, storeys, attached = profile["footprint_m2"], profile["storeys"], profile["attached_share"]
    is_low = storeys is not None and storeys < 2.2
    if is_low and size_m2 > 330:
        return "industry" if storeys < 1.7 or size_m2 > 800 else "mixed low-rise"
    if is_low or (size_m2 < 200 and (storeys or 2) < 2.5):
        return "garages and sheds" if (storeys or 2) < 1.15 and attached > 0.2 else "houses"
    if size_m2 > 1500:
        return "large buildings"
    return "tenements" if attached > 0.14 else "blocks"


def _named(profiles: list[dict[str, Any]], branches: list[str]) -> Iterator[tuple[str, str | None, str]]:
    families = [_family(profile) for profile in profiles]
    seen: Counter[str] = Counter()
    for profile, family in zip(profiles, families, strict=True):
        seen[family] += 1
        count = families.count(family)
        paleness = 0.55 * (count - seen[family]) / max(count - 1, 1)
        colour = np.array(colors.to_rgb(FAMILY_COLOURS[family])) * (1 - paleness) + paleness
        yield family + f" {seen[family]}" * (count > 1), branches[profile["number"]], colors.to_hex(tuple(colour))


def _labelled(profiles: list[dict[str, Any]], labels: list[str]) -> Iterator[tuple[str, str | None, str]]:
    for number in (profile["number"] for profile in profiles):
        yield labels[number], None, class_colour(number, len(labels))


def clear_types(db: Connection) -> None:
    """Inside a transaction."""
    db.execute("select pg_advisory_xact_lock(%s)", [WRITER_LOCK])
    db.execute("delete from metraz.fabric_buildings; delete from metraz.fabric_types")
    db.execute("update metraz.derived_sales set fabric_type = null where fabric_type is not null")


def _store_profile(db: Connection, profile: dict[str, Any], name: str, branch: str | None, colour: str) -> None:
    """A label that other counties have too is one type, and their profiles are averaged."""
    db.execute(
        """insert into metraz.fabric_types as old
           values (%(name)s, %(branch)s, %(position)s, %(colour)s, %(buildings)s, %(footprint_m2)s, %(storeys)s,
                   %(covered_share)s, %(attached_share)s, current_date)
           on conflict (fabric_type) do update
           set buildings = old.buildings + excluded.buildings, made_on = excluded.made_on, """
        + ", ".join(
            f"""{column} = coalesce((old.{column} * old.buildings + excluded.{column} * excluded.buildings)
                                    / (old.buildings + excluded.buildings), old.{column}, excluded.{column})"""
            for column in ("footprint_m2", "storeys", "covered_share", "attached_share")
        ),
        profile | {"name": name, "branch": branch, "colour": colour},
    )
    db.execute(
        """insert into metraz.fabric_buildings
           select id, %s from typed join metraz.derived_buildings using (id) where number = %s""",
        [name, profile["number"]],
    )


def store_types(
    db: Connection, names: list[str], typed: Iterator[tuple[Any, Any]], counties: list[str], *, are_branches: bool
) -> None:
    """`typed` gives each tile's characters with its buildings' types, as places in `names`. Others keep theirs."""
    with db.transaction():
        db.execute("create temp table typed (id int8, number int8, cell_m2 float8, wall_share float8) on commit drop")
        for tile, numbers in typed:
            arrays.write_columns(
                db,
                "typed",
                id=tile.index.get_level_values("id").to_numpy(np.int64),
                number=np.asarray(numbers, np.int64),
                cell_m2=np.expm1(tile.cell_area_m2.to_numpy(np.float64)),
                wall_share=tile.building_shared_wall_share.fillna(0).to_numpy(np.float64),
            )
        db.execute("select pg_advisory_xact_lock(%s)", [WRITER_LOCK])
        db.execute(RELEASE_BUILDINGS)
        kept = {row["fabric_type"]: row for row in rows(db, "select * from metraz.fabric_types")}
        first_position = max((row["position"] + 1 for row in kept.values()), default=0)
        profiles = rows(db, PROFILES)
        looks = (_named if are_branches else _labelled)(profiles, names)
        for profile, (name, branch, colour) in zip(profiles, looks, strict=True):
            # Types found in two runs are two types, however like their names.
            while name in kept and (branch or kept[name]["branch"]):
                name = f"{name} ({', '.join(counties)})"
            _store_profile(db, profile | {"position": first_position + profile["number"]}, name, branch, colour)
        db.execute(TYPE_SALES)

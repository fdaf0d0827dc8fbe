"""The bare land that a command is about: found by its parcels, its address or a point on it."""

from dataclasses import replace
from datetime import date
from typing import Any

from metraz.appraisal.coordinates import point_named
from metraz.appraisal.houses import CHOICES_SHOWN, unknown
from metraz.appraisal.overrides import Overrides
from metraz.appraisal.results import Plot
from metraz.db.connection import Connection, rows, value
from metraz.errors import UnclearNameError

# The cadastre's parcel at a point, or else the land that was sold there.
PARCELS_AT = """
    select coalesce((metraz._parcels_under(%(point)s::geometry))[1:1],
                    (select parcel_ids from metraz.derived_sales
                     where id = any (metraz._own_plot_sales(%(point)s::geometry))
                     order by metraz._believed_date(sold_on, flags) desc limit 1)) as parcel_ids
"""
FACTS = """
    select st_pointonsurface(shape.outline) as geom, land.district, s.town, s.street, width_m.width_m,
           case when s.sold_on <= %(on_date)s then s.zoning end as zoning,
           case when s.sold_on <= %(on_date)s then 'rcn' end as zoning_source,
           metraz._plot_shape(shape.outline, width_m.width_m) as shape,
           metraz._county_in((%(parcel_ids)s::text[])[1]) as county
    from (select %(outline)s::geometry as outline) as shape
    cross join metraz._plot_width_m(shape.outline) as width_m (width_m)
    cross join metraz._land(%(parcel_ids)s::text[]) as land
    left join metraz.derived_sales as s on s.id = %(sale_id)s
"""


def plots_named(db: Connection, name: str) -> list[dict[str, Any]]:
    if point := point_named(db, name):
        name = ", ".join(rows(db, PARCELS_AT, {"point": point})[0]["parcel_ids"] or ())
    return rows(db, "select * from metraz.find_plots(%s)", [name])


def _as_loaded(db: Connection, name: str, on_date: date) -> Plot:
    found = plots_named(db, name)
    if len(found) > 1:
        names = {", ".join(each["parcel_ids"]): "" for each in found[:CHOICES_SHOWN]}
        choices = "".join(f"\n  {choice}" for choice in names)
        raise UnclearNameError(f"{name} fits {len(found)} plots. Give one's whole id:{choices}", names)
    if not found:
        if point := point_named(db, name):
            return Plot(name.strip(), point)
        raise unknown(db, name)
    (land,) = found
    facts = rows(db, FACTS, land | {"on_date": on_date})[0]
    return Plot(
        ", ".join(land["parcel_ids"]),
        sale_id=land["sale_id"],
        parcel_ids=land["parcel_ids"],
        plot=land["outline"],
        plot_area_m2=land["plot_area_m2"],
        plot_source=land["area_source"],
        **facts,
    )


def find_plot(db: Connection, name: str, said: Overrides, on_date: date) -> Plot:
    plot = _as_loaded(db, name, on_date)
    if area_m2 := said.plot_area_m2 or said.usable_area_m2:
        plot = replace(plot, plot_area_m2=area_m2, plot_source="you")
    if said.zoning:
        plot = replace(plot, zoning=said.zoning, zoning_source="you")
    facts = (plot.plot or plot.geom, plot.plot_area_m2, said.zoning, on_date)
    plot = replace(plot, plot_kind=value(db, "select metraz._kind_of_plot(%s::geometry, %s, %s, %s)", *facts))
    return replace(plot, zoning_source=plot.zoning_source or plot.plot_source) if plot.plot_kind == "sliver" else plot

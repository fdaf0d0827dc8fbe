-- Stores the inferred heights that have changed, and queues their houses for a new estimate.

analyze inferred_heights;

with changed as (
    update metraz.derived_buildings as b
    set height_m = round(i.height_m::numeric, 1), height_reach_m = round(i.reach_m::numeric, 1), height_source = 'inferred'
    from inferred_heights as i
    where i.id = b.id and coalesce(b.height_source, 'inferred') = 'inferred'
      and (b.height_m, b.height_reach_m) is distinct from (round(i.height_m::numeric, 1), round(i.reach_m::numeric, 1))
    returning b.*
)
insert into to_estimate (id, covered_m2, perimeter_m, height_m, height_source, height_reach_m, storeys, outline_source)
select id, st_area(geom), st_perimeter(geom), height_m, height_source, height_reach_m, storeys, 'footprint'
from changed where metraz._why_not_estimated(kind, status, st_area(geom)) is null;

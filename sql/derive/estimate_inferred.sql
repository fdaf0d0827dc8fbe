-- Stores the inferred heights that have changed, and queues their houses for a new estimate. A NULL height takes one back.

analyze inferred_heights;

with rounded as (
    select id, round(height_m::numeric, 1)::float8 as height_m, round(reach_m::numeric, 1)::float8 as reach_m
    from inferred_heights
), changed as (
    update metraz.derived_buildings as b
    set height_m = i.height_m, height_reach_m = i.reach_m, height_source = case when i.height_m is not null then 'inferred' end
    from rounded as i
    where i.id = b.id and coalesce(b.height_source, 'inferred') = 'inferred'
      and (b.height_m, b.height_reach_m) is distinct from (i.height_m, i.reach_m)
    returning b.*
), counties as (
    insert into recounted_counties select distinct county from changed
), sales as (
    insert into stale_transactions (key)
    select s.transaction_key from changed join metraz.derived_sales as s on s.building_id = changed.id
)
insert into to_estimate (id, covered_m2, perimeter_m, outline_source, height_m, height_source, height_reach_m, storeys)
select id, covered_area_m2, st_perimeter(geom), 'footprint', height_m, height_source, height_reach_m, storeys
from changed where metraz._why_not_estimated(kind, status, st_area(geom), storeys) is null;

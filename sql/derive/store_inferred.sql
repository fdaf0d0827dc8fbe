-- Stores the inferred heights that have changed. A NULL height takes one back.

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
    returning b.id, b.county
), counties as (
    insert into recounted_counties select distinct county from changed
)
insert into restated_buildings select id from changed;

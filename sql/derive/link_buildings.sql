-- Gives each building its 3D model and its corrections.

-- The index is probed once for each square of a grid, which is three times as quick as once for each building.
create temp table best_models on commit drop as
with squares as (
    select square, st_setsrid(st_extent(geom)::geometry, metraz.srid()) as box from outlines group by square
), near as materialized (
    select square, m.*
    from squares,
         lateral (select id, key, source_id, lod, county, storeys, height_m, version, scan_year, is_official, dataset_id, geom
                  from metraz.source_models where geom && box and is_current and lod > 0 and height_m is not null offset 0) as m
), fitting as (
    select o.id as building_id, m.key = o.key as has_its_key, m.id, m.source_id, m.lod, m.county, m.storeys, m.height_m, m.version, m.scan_year,
           m.is_official, m.dataset_id,
           min(m.height_m) filter (where m.lod = 2) over each_building as lod2_height_m,
           max(m.scan_year) filter (where m.lod = 2) over each_building as lod2_scan_year,
           min(m.height_m) filter (where m.lod = 1) over each_building as lod1_height_m
    from near as m join outlines as o using (square)
    where case when m.geom && o.geom
               then metraz._same_outline(m.geom, o.geom, m.key = o.key or lower(m.source_id) = lower(o.source_id)) end
    window each_building as (partition by o.id)
)
select distinct on (building_id) building_id, id, lod, county, storeys, height_m, lod1_height_m
from fitting
-- A later scan whose median stands above the old ridge has found a new storey.
order by building_id, (lod = 1 and scan_year > lod2_scan_year and height_m > lod2_height_m + 1) is true desc,
         lod desc, has_its_key desc, version desc nulls last, is_official desc,
         case when not is_official then metraz._precedence(dataset_id) end desc, lower(source_id), height_m;
analyze best_models (building_id);

create temp table next_buildings on commit drop as
select o.id, o.key, o.source_id, o.footprint_id, o.cadastral_building_id, o.kind, o.status, o.cadastral_ids, o.geom,
       coalesce(nullif(o.county, ''), model.county, '') as county,
       round(st_area(o.geom)::numeric, 2)::float8 as covered_m2, st_perimeter(o.geom) as perimeter_m,
       coalesce(c.storeys, o.storeys, model.storeys) as storeys, coalesce(o.storeys, model.storeys) as recorded_storeys,
       case when c.storeys is not null then 'you' when o.storeys is not null then o.storeys_source
            when model.storeys is not null then 'model' end as storeys_source,
       coalesce(c.usable_area_m2, o.usable_area_m2) as stated_area_m2,
       height.source as height_source,
       case when height.source = 'given' then coalesce(c.height_m, o.height_m) else model.height_m end as height_m,
       case when height.source <> 'given' then model.id end as model_id,
       case height.source when 'lod1' then model.height_m when 'lod2' then model.lod1_height_m end as lod1_top_m,
       -- An extension spoils a LoD2 model's outline, but its roof still tells how to correct a LoD1 height.
       case when model.lod = 2 then model.id when height.source = 'lod1' then (
           select m.id from metraz.source_models as m
           where m.key = o.key and m.lod = 2 and m.is_current and m.height_m > model.height_m - 1
             and metraz._shared_m2(m.geom, o.geom) > st_area(o.geom) / 2) end as roof_model_id,
       metraz._why_not_estimated(o.kind, o.status, st_area(o.geom), coalesce(c.storeys, o.storeys, model.storeys)) as why_no_house
from outlines as o
left join lateral (
    select * from metraz._corrected_facts(o.key, null, o.geom) where exists (select from metraz.corrections) offset 0
) as c on true
left join best_models as model on model.building_id = o.id,
lateral (select case
    when c.height_m is not null then 'given'
    when model.lod = 2 then 'lod2'
    when o.height_m is not null then 'given'
    when model.lod = 1 then 'lod1'
end as source) as height;
analyze next_buildings;

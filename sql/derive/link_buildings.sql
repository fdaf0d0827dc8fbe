-- Gives each building its 3D model and its corrections.

create temp table next_buildings on commit drop as
select o.id, o.key, o.source_id, o.footprint_id, o.kind, o.status, o.cadastral_ids, o.geom,
       coalesce(nullif(o.county, ''), model.county, '') as county,
       round(st_area(o.geom)::numeric, 2)::float8 as covered_m2, st_perimeter(o.geom) as perimeter_m,
       coalesce(c.storeys, o.storeys, model.storeys) as storeys,
       case when c.storeys is not null then 'you' when o.storeys is not null then o.storeys_source
            when model.storeys is not null then 'model' end as storeys_source,
       coalesce(c.usable_area_m2, o.usable_area_m2) as stated_area_m2,
       height.source as height_source,
       case when height.source = 'given' then coalesce(c.height_m, o.height_m) else model.height_m end as height_m,
       case when height.source <> 'given' then model.id end as model_id,
       -- An extension spoils a LoD2 model's outline, but its roof still tells how to correct a LoD1 height.
       case when model.lod = 2 then model.id when height.source = 'lod1' then (
           select m.id from metraz.source_models as m
           where m.key = o.key and m.lod = 2 and m.is_current and m.height_m > model.height_m - 1
             and metraz._shared_m2(m.geom, o.geom) > st_area(o.geom) / 2) end as roof_model_id,
       metraz._why_not_estimated(o.kind, o.status, st_area(o.geom)) as why_no_house
-- In order of place, so that each index probe finds its pages where the last one left them.
from (select row_number() over (order by geom) as id, * from outlines) as o
left join lateral (
    select * from metraz._corrected_facts(o.key, null, o.geom) where exists (select from metraz.corrections)
) as c on true
left join lateral (
    select m.* from (
        select m.id, m.key, m.source_id, m.lod, m.county, m.storeys, m.height_m, m.version, m.scan_year, m.is_official,
               m.dataset_id, min(m.height_m) filter (where m.lod = 2) over () as lod2_height_m,
               max(m.scan_year) filter (where m.lod = 2) over () as lod2_scan_year
        from metraz.source_models as m
        where m.geom && o.geom and m.is_current and m.lod > 0 and m.height_m is not null
          and metraz._same_outline(m.geom, o.geom, m.key = o.key or lower(m.source_id) = lower(o.source_id))
    ) as m
    -- A later scan whose median stands above the old ridge has found a new storey.
    order by (m.lod = 1 and m.scan_year > m.lod2_scan_year and m.height_m > m.lod2_height_m + 1) is true desc,
             m.lod desc, m.key = o.key desc, m.version desc nulls last, m.is_official desc,
             case when not m.is_official then metraz._precedence(m.dataset_id) end desc, lower(m.source_id), m.height_m
    limit 1
) as model on true,
lateral (select case
    when c.height_m is not null then 'given'
    when model.lod = 2 then 'lod2'
    when o.height_m is not null then 'given'
    when model.lod = 1 then 'lod1'
end as source) as height;
analyze next_buildings;

-- Joins footprints and models into buildings. The result depends on what is stored, not on its order of arrival.

analyze touched (key, is_footprint);

create temp table stale_buildings on commit drop as
select key from touched
union
select f.key
from metraz._boxes_over(array(select geom from touched where not is_footprint
                                 or exists (select from metraz.source_footprints where not is_bdot10k))) as box
join metraz.source_footprints as f on f.geom && box
union
select m.key from metraz._boxes_over(array(select geom from touched)) as box join metraz.source_models as m on m.geom && box;
analyze stale_buildings;

create temp table outlines on commit drop as
-- A user's own polygon over a BDOT10k building is that building, and what it says wins.
select f.key, f.source_id, f.id as footprint_id, own.id as own_footprint_id, f.county, f.kind, f.status,
       coalesce(own.storeys, f.storeys) as storeys, coalesce(own.height_m, f.height_m) as height_m,
       coalesce(own.usable_area_m2, f.usable_area_m2) as usable_area_m2, f.geom
from stale_buildings join metraz.source_footprints as f using (key)
left join lateral (
    select * from metraz.source_footprints as own
    where f.is_bdot10k and not own.is_bdot10k and own.geom && f.geom and metraz._same_outline(own.geom, f.geom, false)
      and exists (select from metraz.source_footprints where not is_bdot10k)
    order by own.usable_area_m2 is null, own.key limit 1
) as own on true
where f.retired_on is null and (f.is_bdot10k or not exists (
    select from metraz.source_footprints as official
    where official.is_bdot10k and official.retired_on is null and official.geom && f.geom
      and metraz._same_outline(official.geom, f.geom, false)))
union all
-- A model is a building of its own unless a footprint, or a newer or finer model, has its id or its place.
select m.key, m.source_id, null, null, m.county, null, null, null, case when m.lod = 0 then m.height_m end, null, m.geom
from (select distinct on (key) id, key, source_id, county, lod, version, height_m, geom
      from stale_buildings join metraz.source_models using (key)
      where not exists (select from metraz.source_footprints as f where f.key = stale_buildings.key)
      order by key, version desc nulls last, lod desc) as m
where not exists (
    select from metraz.source_footprints as f where f.geom && m.geom and metraz._same_place(f.geom, m.geom)
) and not exists (
    select from metraz.source_models as other
    where other.geom && m.geom and other.key <> m.key
      and (coalesce(other.version, '-infinity'), other.lod) > (coalesce(m.version, '-infinity'), m.lod)
      and case when other.lod = m.lod then metraz._same_outline(other.geom, m.geom, false)
               else metraz._same_place(other.geom, m.geom) end
);

create temp table next_buildings on commit drop as
select o.id, o.key, o.source_id, o.footprint_id, o.own_footprint_id, o.kind,
       o.status, o.geom,
       coalesce(o.county, model.county) as county, st_area(o.geom) as covered_m2, st_perimeter(o.geom) as perimeter_m,
       coalesce(c.storeys, o.storeys, model.storeys) as storeys,
       coalesce(c.usable_area_m2, o.usable_area_m2) as stated_area_m2,
       height.source as height_source,
       case when height.source = 'given' then coalesce(c.height_m, o.height_m) else model.height_m end as height_m,
       case when height.source <> 'given' then model.id end as model_id,
       -- An extension spoils a LoD2 model's outline, but its roof still tells how to correct a LoD1 height.
       case when model.lod = 2 then model.id when height.source = 'lod1' then (
           select m.id from metraz.source_models as m
           where m.key = o.key and m.lod = 2 and m.height_m > model.height_m - 1
             and metraz._shared_m2(m.geom, o.geom) > st_area(o.geom) / 2) end as roof_model_id,
       metraz._why_not_estimated(o.kind, o.status, st_area(o.geom)) as why_no_house
-- In order of place, so that each index probe finds its pages where the last one left them.
from (select row_number() over (order by geom) as id, * from outlines) as o
left join lateral (
    select * from metraz._corrections(o.key, null, o.geom) where exists (select from metraz.corrections) limit 1
) as c on true
left join lateral (
    select m.* from (
        select m.id, m.key, m.lod, m.county, m.storeys, m.height_m, m.version, m.scan_year,
               min(m.height_m) filter (where m.lod = 2) over () as lod2_height_m,
               max(m.scan_year) filter (where m.lod = 2) over () as lod2_scan_year
        from metraz.source_models as m
        where m.geom && o.geom and m.lod > 0 and m.height_m is not null
          and metraz._same_outline(m.geom, o.geom, m.key = o.key)
    ) as m
    -- A later scan whose median stands above the old ridge has found a new storey.
    order by (m.lod = 1 and m.scan_year > m.lod2_scan_year and m.height_m > m.lod2_height_m + 1) is true desc,
             m.lod desc, m.key = o.key desc, m.version desc nulls last, m.key
    limit 1
) as model on true,
lateral (select case
    when c.height_m is not null then 'given'
    when model.lod = 2 then 'lod2'
    when o.height_m is not null then 'given'
    when model.lod = 1 then 'lod1'
end as source) as height;
analyze next_buildings;

-- Stores the buildings that differ from what we had, and marks their sales and counties as out of date.

create temp table changed_buildings (key text, id bigint, geom geometry, county text, has_area boolean) on commit drop;

create temp table earlier_buildings on commit drop as
select b.key, b.id, b.geom, b.county, coalesce(b.model_area_m2, b.stated_area_m2) is not null as has_area
from stale_buildings join metraz.derived_buildings as b using (key);
analyze earlier_buildings;

with gone as (
    delete from metraz.derived_buildings as b using earlier_buildings as e
    where b.id = e.id and not exists (select from next_buildings as n where n.key = e.key)
    returning e.*
), areas as (
    delete from metraz.derived_areas where building_id in (select id from gone)
)
insert into changed_buildings select * from gone;

with stored as (
    insert into metraz.derived_buildings as old (
        key, source_id, footprint_id, own_footprint_id, model_id, kind, status, roof_type, eaves_m, pitch_deg, lod2_area_m2,
        stated_area_m2, covered_area_m2, storeys, height_m, height_source, model_area_m2, model_low_m2, model_high_m2,
        estimate_basis, note, county, geom, plain_area_m2)
    select b.key, b.source_id, b.footprint_id, b.own_footprint_id, b.model_id, b.kind, b.status, m.roof_type,
           round(m.eaves_m::numeric, 2), round(m.pitch_deg::numeric, 1), round(m.lod2_area_m2::numeric, 2),
           b.stated_area_m2, round(b.covered_m2::numeric, 2), b.storeys, round(m.height_m::numeric, 2), b.height_source,
           e.area_m2, e.low_m2, e.high_m2, e.basis, coalesce(b.why_no_house, e.note), b.county, b.geom, e.plain_m2
    from next_buildings as b join measured_buildings as m using (id) left join estimated as e using (id)
    order by b.id
    on conflict (key) do update
    set (source_id, footprint_id, own_footprint_id, model_id, kind, status, roof_type, eaves_m, pitch_deg, lod2_area_m2,
         stated_area_m2, covered_area_m2, storeys, height_m, height_source, model_area_m2, model_low_m2, model_high_m2,
         estimate_basis, note, county, geom, plain_area_m2)
      = (excluded.source_id, excluded.footprint_id, excluded.own_footprint_id, excluded.model_id, excluded.kind,
         excluded.status, excluded.roof_type, excluded.eaves_m, excluded.pitch_deg, excluded.lod2_area_m2,
         excluded.stated_area_m2, excluded.covered_area_m2, excluded.storeys, excluded.height_m, excluded.height_source,
         excluded.model_area_m2, excluded.model_low_m2, excluded.model_high_m2, excluded.estimate_basis, excluded.note,
         excluded.county, excluded.geom, excluded.plain_area_m2),
        height_reach_m = null
    -- A touched footprint counts even if only its cadastral ids changed, since sales are linked by those.
    -- Otherwise the rows are compared whole, as text, less the new row's own id.
    where old.id in (select id from earlier_buildings where key in (select key from touched where is_footprint))
       or substr(old::text, length(old.id::text) + 2) <> substr(excluded::text, length(excluded.id::text) + 2)
    returning key, id, geom, county, coalesce(model_area_m2, stated_area_m2) is not null
)
insert into changed_buildings select * from stored;
analyze changed_buildings;

-- A county's inferred heights follow its own buildings, and those just over its border.
insert into height_counties (county, changed)
select coalesce(county, ''), count(t.key) from changed_buildings left join (select distinct key from touched) as t using (key)
group by 1
union all
select distinct coalesce(b.county, ''), 0
from (select coalesce(county, '') as county, st_setsrid(st_expand(st_extent(geom), 500)::geometry, metraz.srid()) as frame
      from changed_buildings group by 1) as changed
join metraz.derived_buildings as b on b.geom && frame and b.height_source = 'inferred'
where coalesce(b.county, '') <> changed.county;

insert into stale_counties (county)
select coalesce(county, '') from changed_buildings where has_area
union select coalesce(e.county, '') from earlier_buildings as e join changed_buildings using (key) where e.has_area;

insert into stale_transactions (id)
select s.transaction_id from changed_buildings as b join metraz.derived_sales as s on s.building_id = b.id
union
select p.transaction_id
from metraz.source_properties as p
where p.id in (
    select o.property_id
    from metraz._boxes_over(array(select geom from changed_buildings
                                  union all select b.geom from earlier_buildings as b join changed_buildings using (key))) as box
    join metraz.source_objects as o on o.geom && box and o.kind = 'building' and o.use = 'residential'
    union all
    select o.property_id
    from (select unnest(f.cadastral_ids) as cadastral_id from metraz.source_footprints as f
          where key in (select key from touched where is_footprint)) as named
    join metraz.source_objects as o using (cadastral_id)
) and p.kind in ('built_up_land', 'building');

-- Stores the buildings that differ from what we had, and marks their sales and counties as out of date.

create temp table earlier_buildings on commit drop as
select b.key, b.id, b.geom, b.kind, b.county, b.cadastral_ids, coalesce(b.model_area_m2, b.stated_area_m2) is not null as has_area,
       not exists (select from next_buildings as n where n.key = b.key) as has_gone
from stale_buildings join metraz.derived_buildings as b using (key);
analyze earlier_buildings;

-- A building that another source now tells of is the same building, and keeps its id and its type of fabric.
with successors as (
    select distinct on (old.id) old.id, n.key
    from next_buildings as n,
         lateral (select id from metraz.derived_buildings as b
                  where b.geom && n.geom and b.id in (select id from earlier_buildings where has_gone)
                    and metraz._same_outline(b.geom, n.geom, false)
                  order by metraz._likeness(b.geom, n.geom) desc limit 1) as old
    where exists (select from earlier_buildings where has_gone)
      and not exists (select from earlier_buildings as e where e.key = n.key)
    order by old.id, n.id
), renamed as (
    update metraz.derived_buildings as b set key = s.key from successors as s where s.id = b.id
)
update earlier_buildings as e set key = s.key, has_gone = false from successors as s where s.id = e.id;

delete from metraz.derived_buildings where id = any (array(select id from earlier_buildings where has_gone));
delete from metraz.derived_areas where building_id = any (array(select id from earlier_buildings where has_gone));

create temp table changed_buildings (like earlier_buildings) on commit drop;

with facts as (
    select b.key, b.source_id, b.footprint_id, b.model_id, b.kind, b.status, b.cadastral_ids, m.roof_type, m.eaves_m,
           m.pitch_deg, m.lod2_area_m2, b.covered_m2, b.storeys, b.storeys_source, m.height_m,
           b.height_source, e.plain_m2, e.lod2_factor, e.height_factor, e.area_m2, e.low_m2, e.high_m2, e.basis,
           coalesce(b.why_no_house, e.note), b.county, b.geom, b.cadastral_building_id, b.lod1_top_m,
           m.lod1_gap_m, b.recorded_storeys, e.with_attic_m2, e.attic_evidence
    from next_buildings as b join measured_buildings as m using (id) left join estimated as e using (id)
), stored as (
    insert into metraz.derived_buildings as old (
        key, source_id, footprint_id, model_id, kind, status, cadastral_ids, roof_type, eaves_m, pitch_deg, lod2_area_m2,
        covered_area_m2, storeys, storeys_source, height_m, height_source, plain_area_m2, lod2_factor,
        height_factor, model_area_m2, model_low_m2, model_high_m2, estimate_basis, note, county, geom,
        cadastral_building_id, lod1_top_m, lod1_gap_m, recorded_storeys, with_attic_m2, attic_evidence, digest)
    select *, md5(record_send(facts))::uuid from facts
    on conflict (key) do update
    set (source_id, footprint_id, model_id, kind, status, cadastral_ids, roof_type, eaves_m, pitch_deg, lod2_area_m2,
         covered_area_m2, storeys, storeys_source, height_m, height_source, plain_area_m2, lod2_factor,
         height_factor, model_area_m2, model_low_m2, model_high_m2, estimate_basis, note, county, geom,
         cadastral_building_id, lod1_top_m, lod1_gap_m, recorded_storeys, with_attic_m2, attic_evidence, digest)
      = (excluded.source_id, excluded.footprint_id, excluded.model_id, excluded.kind, excluded.status,
         excluded.cadastral_ids, excluded.roof_type, excluded.eaves_m, excluded.pitch_deg, excluded.lod2_area_m2,
         excluded.covered_area_m2, excluded.storeys, excluded.storeys_source, excluded.height_m,
         excluded.height_source, excluded.plain_area_m2, excluded.lod2_factor, excluded.height_factor,
         excluded.model_area_m2, excluded.model_low_m2, excluded.model_high_m2, excluded.estimate_basis, excluded.note,
         excluded.county, excluded.geom, excluded.cadastral_building_id, excluded.lod1_top_m, excluded.lod1_gap_m,
         excluded.recorded_storeys, excluded.with_attic_m2, excluded.attic_evidence, excluded.digest),
        -- Later stages find these again.
        height_reach_m = null, party_wall_m = null, has_garage_apart = null
    -- A neighbour of what changed is most often as it was, and then keeps its inferred height.
    where old.digest is distinct from excluded.digest or old.key in (select key from touched where is_official_footprint)
    returning key, id, geom, kind, county, cadastral_ids, coalesce(model_area_m2, stated_area_m2) is not null
)
insert into changed_buildings select * from stored;

-- A stated area bears on no height, wall or address, so it is stored apart and sets none of those going.
with stated as (
    update metraz.derived_buildings as b set stated_area_m2 = n.stated_area_m2
    from (select key, stated_area_m2 from next_buildings
          where stated_area_m2 is not null or key in (select key from earlier_buildings where has_area)) as n
    where n.key = b.key and b.stated_area_m2 is distinct from n.stated_area_m2
    returning b.id, b.county
), counties as (
    insert into stale_counties (county) select distinct county from stated
)
insert into stale_transactions (key)
select s.transaction_key from stated join metraz.derived_sales as s on s.building_id = stated.id;

-- From here on it holds each as it was, too.
insert into changed_buildings
select * from earlier_buildings where has_gone or id in (select id from changed_buildings);
analyze changed_buildings;

-- A county's inferred heights follow its own buildings, and those just over its border.
insert into height_counties (county, changed)
select county, count(distinct id) filter (where key in (select key from touched)) from changed_buildings group by county
union all
select distinct b.county, 0
from (select county, st_setsrid(st_expand(st_extent(geom), 500)::geometry, metraz.srid()) as frame
      from changed_buildings group by county) as changed
join metraz.derived_buildings as b on b.geom && frame and b.height_source = 'inferred'
where b.county <> changed.county;

insert into stale_counties (county) select distinct county from changed_buildings where has_area;

insert into stale_transactions (key)
select s.transaction_key from changed_buildings as b join metraz.derived_sales as s on s.building_id = b.id
union
select t.key
from metraz._boxes_over(array(select geom from changed_buildings
                              where exists (select from metraz.derived_transactions where reach is not null))) as box
join metraz.derived_transactions as t on t.reach && box
union
-- A building that is numbered on its parcel has the parcel's id at the start of its own.
select t.key
from (select distinct unnest(array[cadastral_id, regexp_replace(cadastral_id, '\.\d+_BUD$', '')]) as cadastral_id
      from changed_buildings, unnest(cadastral_ids) as cadastral_id
      where exists (select from metraz.derived_transactions)) as named
join metraz.source_objects as o using (cadastral_id)
join metraz.source_properties as p on p.id = o.property_id and p.kind in ('built_up_land', 'building')
join metraz.source_transactions as t on t.id = p.transaction_id;

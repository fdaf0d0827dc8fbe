-- Decides which statements are buildings. The result depends on what is stored, not on its order of arrival,
-- except that of a user's layers the later loaded is believed.

analyze touched (key, is_official_footprint, is_added);

-- Whatever was added is touched itself, so it has neighbours to look for only where buildings stood before.
-- One official footprint does not bear on another.
create temp table touched_boxes on commit drop as
select box, bears_on_footprints
from (select is_added, not is_official_footprint or exists (select from metraz.source_footprints where not is_official),
             array_agg(geom)
      from touched where not is_added or exists (select from metraz.derived_buildings)
      group by 1, 2) as alike (is_added, bears_on_footprints, outlines),
     metraz._boxes_over(outlines) as box
where not is_added or exists (select from metraz.derived_buildings as b where b.geom && box);
analyze touched_boxes (bears_on_footprints);

create temp table stale_buildings on commit drop as
select key from touched where key is not null
union
select f.key from touched_boxes, lateral (select key from metraz.source_footprints where geom && box offset 0) as f
where bears_on_footprints
union
select c.key from touched_boxes, lateral (select key from metraz.source_cadastral_buildings where geom && box offset 0) as c
union
select m.key from touched_boxes, lateral (select key from metraz.source_models where geom && box offset 0) as m;
analyze stale_buildings;

-- The cadastre's buildings under each footprint. Its index is probed once for each square of a grid, not for each footprint.
create temp table under_footprints on commit drop as
with footprints as materialized (
    select f.id, f.is_official, f.kind, f.geom, metraz._square(f.geom) as square
    from stale_buildings join metraz.source_footprints as f using (key)
    where f.is_current and f.retired_on is null and exists (select from metraz.source_cadastral_buildings)
), squares as (
    select square, st_setsrid(st_extent(geom)::geometry, metraz.srid()) as box from footprints group by square
), near as materialized (
    select square, c.*
    from squares,
         lateral (select id, key, kind, geom from metraz.source_cadastral_buildings
                  where geom && box and is_current and retired_on is null offset 0) as c
)
select f.id as footprint_id, c.id as cadastral_building_id, c.key,
       f.is_official and metraz._may_be_several_houses(f.kind, f.geom) and metraz._is_home_in(c.kind, c.geom, f.geom) as is_home
from near as c join footprints as f using (square)
where case when c.geom && f.geom then metraz._covers_much(f.geom, c.geom) end;

create temp table divided_footprints on commit drop as
select footprint_id from under_footprints where is_home group by footprint_id having count(*) >= 2;
analyze under_footprints (footprint_id, cadastral_building_id), divided_footprints;

-- One home more or less decides whether the others in its terrace are buildings.
insert into stale_buildings select key from under_footprints where is_home except select key from stale_buildings;

-- A user's polygon with the outline of a BDOT10k building is that building, and so is one in a later layer.
create temp table outlines (
    id bigserial, key text, source_id text, footprint_id bigint, cadastral_building_id bigint, county text, kind text, status text, storeys float8,
    storeys_source text, height_m float8, usable_area_m2 float8, cadastral_ids text[], geom geometry,
    square bigint generated always as (metraz._square(geom)) stored
) on commit drop;

insert into outlines (
    key, source_id, footprint_id, county, kind, status, storeys, storeys_source, height_m, usable_area_m2, cadastral_ids, geom)
select f.key, f.source_id, f.id as footprint_id,
       coalesce(nullif(f.county, ''), other.county, own.county, '') as county,
       coalesce(f.kind, case when not f.is_official then own.kind end, cadastre.kind) as kind, f.status,
       coalesce(own.storeys, f.storeys, cadastre.storeys) as storeys,
       case when own.storeys is not null then 'polygons' when f.storeys is not null then 'bdot10k'
            when cadastre.storeys is not null then 'cadastre' end as storeys_source,
       own.height_m, own.usable_area_m2,
       nullif(coalesce(f.cadastral_ids, other.cadastral_ids) || case when f.is_official or f.cadastral_ids is null
                                                                     then own.cadastral_ids end, '{}') as cadastral_ids,
       f.geom
-- In this order neighbours probe the same pages of an index, and are stored on one page themselves.
from (select source_footprints.* from stale_buildings join metraz.source_footprints using (key)
      where is_current and retired_on is null order by geom offset 0) as f
-- Each look-up's condition stands inside its `offset 0`, so that it spares the look-up and does not just drop the result.
-- Some formats of the same official data lack these.
left join lateral (
    select max(nullif(county, '')) as county, max(cadastral_ids) as cadastral_ids from metraz.source_footprints
    where f.is_official and (f.county = '' or f.cadastral_ids is null) and key = f.key offset 0
) as other on true
left join lateral (
    select * from metraz._own_facts(f.id, f.key, f.dataset_id, f.geom)
    where exists (select from metraz.source_footprints where not is_official) offset 0
) as own on true
left join lateral (
    select c.kind, c.storeys from metraz.source_cadastral_buildings as c
    where (f.storeys is null or f.kind is null) and c.geom && f.geom and c.is_current and c.retired_on is null
      and metraz._same_outline(c.geom, f.geom, c.source_id = any (f.cadastral_ids))
    order by metraz._likeness(c.geom, f.geom) desc, c.key limit 1
) as cadastre on true
where (f.is_official or not exists (
    select from metraz.source_footprints as over
    where over.geom && f.geom and over.is_current and over.retired_on is null and over.dataset_id <> f.dataset_id
      and (over.is_official or metraz._precedence(over.dataset_id) > metraz._precedence(f.dataset_id))
      and metraz._same_outline(over.geom, f.geom, over.key = lower(f.source_id))))
  and f.id not in (table divided_footprints);

-- The cadastre knows new houses first. Its building is one of its own unless a footprint has its place.
insert into outlines (key, source_id, cadastral_building_id, county, kind, storeys, storeys_source, cadastral_ids, geom)
select c.key, c.source_id, c.id, c.county, c.kind, c.storeys, case when c.storeys is not null then 'cadastre' end,
       case when c.source_id !~ '^#' then array[c.source_id] end, c.geom
from (select c.* from stale_buildings join metraz.source_cadastral_buildings as c using (key)
      where is_current and retired_on is null and not exists (
          select from under_footprints where cadastral_building_id = c.id and footprint_id not in (table divided_footprints))
      order by geom offset 0) as c
-- Those that are left may lie under a footprint that is not stale.
where not exists (
    select from metraz.source_footprints as f
    where f.geom && c.geom and f.is_current and f.retired_on is null and metraz._covers_much(f.geom, c.geom)
      and case when f.is_official and metraz._may_be_several_houses(f.kind, f.geom) and st_area(c.geom) < 0.7 * st_area(f.geom)
               then (select count < 2 from metraz._cadastral_homes_in(f.geom)) else true end offset 0);

-- Sources may key one outline differently, where its id is missing or repeats.
delete from outlines as o using metraz.source_cadastral_buildings as c
where c.id = o.cadastral_building_id and exists (
    select from metraz.source_cadastral_buildings as other
    where other.geom && o.geom and other.key > o.key and other.dataset_id <> c.dataset_id and other.is_current
      and other.retired_on is null and metraz._same_outline(other.geom, o.geom, false) offset 0);

-- A model is a building of its own unless a footprint, the cadastre, or a newer or finer model has its id or its place.
insert into outlines (key, source_id, county, height_m, geom)
select m.key, m.source_id, m.county, case when m.lod = 0 then m.height_m end, m.geom
from (select distinct on (key) key, source_id, dataset_id, is_official, county, lod, version, height_m, geom
      from stale_buildings join metraz.source_models using (key)
      where is_current and not exists (select from metraz.source_footprints as f where f.key = stale_buildings.key)
      order by key, version desc nulls last, lod desc) as m
-- GUGiK's models are made of BDOT10k's buildings, so one that a later edition lacks has been pulled down.
left join metraz._editions as edition on edition.county = m.county and m.is_official
where (edition.version > m.version and m.key <> all (edition.unreadable_keys)) is not true
  and not exists (
      select from metraz.source_footprints as f
      where f.geom && m.geom and f.is_current and f.retired_on is null and metraz._same_place(f.geom, m.geom))
  and not exists (
      select from metraz.source_cadastral_buildings as c
      where c.geom && m.geom and c.is_current and c.retired_on is null and metraz._same_place(c.geom, m.geom))
  and not exists (
      select from metraz.source_models as other
      where other.geom && m.geom and other.key <> m.key and other.is_current
        and case when other.lod = m.lod then metraz._same_outline(other.geom, m.geom, false)
                 else metraz._same_place(other.geom, m.geom) end
        and case
            when (other.version, other.lod) is distinct from (m.version, m.lod)
            then (coalesce(other.version, '-infinity'), other.lod) > (coalesce(m.version, '-infinity'), m.lod)
            when other.is_official or m.is_official then (not other.is_official, other.key) < (not m.is_official, m.key)
            else metraz._precedence(other.dataset_id) > metraz._precedence(m.dataset_id)
        end);
analyze outlines (id, key, square);

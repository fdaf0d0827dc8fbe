-- From what an appraiser knows a house by, to the house.

create or replace function metraz._words(address text) returns text[]
immutable parallel safe
return array(
    select word
    from regexp_split_to_table(
        lower(translate(regexp_replace(address, '\d\d-\d{3}', ''), 'ąćęłńóśźżĄĆĘŁŃÓŚŹŻ', 'acelnoszzacelnoszz')), '[^a-z0-9/]+') as word
    where word not in ('', 'ul', 'ulica', 'al', 'aleja', 'pl', 'os', 'nr'));

create or replace function metraz._address(town text, street text, house_number text) returns text
immutable parallel safe
return nullif(trim(both ', ' from coalesce(town, '') || ', '
                   || trim(coalesce(street, '') || ' ' || coalesce(house_number, ''))), '');

-- The planner takes an array or a box to match thousands of the country's rows, and would read them all.
-- The settings and each "offset 0" hold it to index probes, from the query outwards.
create or replace function metraz.find_houses(query text)
returns table (name text, address text, geom geometry, building_id bigint, sale_id bigint)
stable parallel safe rows 1 set enable_seqscan = off set jit = off
begin atomic
    with asked as materialized (
        select upper(trim(query)) as id, metraz._words(query) as words
    ), objects as (
        select o.* from asked join metraz.source_objects as o on o.cadastral_id = asked.id
        union all
        select o.* from asked join metraz.source_objects as o on lower(o.house_number) = any (asked.words || substring(query from '\d+-\d+$'))
        where asked.words <@ metraz._words(metraz._address(o.town, o.street, o.house_number))
          and cardinality(asked.words) > 1 and o.kind <> 'premises' and (o.kind = 'parcel' or o.use = 'residential')
    ), found (building_id, sale_id) as (
        select b.id, null::bigint from metraz.derived_buildings as b
        where lower(b.source_id) = lower(trim(query)) and (b.source_id = trim(query) or not exists (
            select from metraz.derived_buildings as exact
            where lower(exact.source_id) = lower(trim(query)) and exact.source_id = trim(query)))
        union all
        select b.id, null
        from (select id, geom, true as by_cadastre from metraz.source_footprints where cadastral_ids @> array[upper(trim(query))]
              union all
              select id, geom, false from metraz.source_footprints where key in (trim(query), lower(trim(query))) offset 0) as f,
             lateral (select * from metraz.derived_buildings as b where b.geom && f.geom offset 0) as b
        where b.own_footprint_id = f.id or (by_cadastre and b.footprint_id = f.id)
        union all
        select s.building_id, s.id
        from objects as o, lateral (select * from metraz.derived_sales as s where s.id = o.property_id offset 0) as s
        where o.kind = 'parcel' or o.use = 'residential'
        union all
        select b.id, null
        from objects as o, lateral (select * from metraz.derived_buildings as b where b.geom && o.geom offset 0) as b
        where st_intersects(o.geom, st_pointonsurface(b.geom)) and (o.kind = 'building' or b.model_area_m2 is not null)
    )
    select distinct on (found.building_id, case when found.building_id is null then coalesce(s.cadastral_id, s.geom::text) end)
           coalesce(s.cadastral_id, b.source_id, s.source_id), metraz._address(s.town, s.street, s.house_number),
           coalesce(st_pointonsurface(b.geom), s.geom), b.id, s.id
    from found
    left join lateral (select * from metraz.derived_buildings as b where b.id = found.building_id offset 0) as b on true
    left join lateral (
        select * from metraz.derived_sales as s where s.id = found.sale_id or s.building_id = found.building_id offset 0
    ) as s on true
    order by found.building_id, case when found.building_id is null then coalesce(s.cadastral_id, s.geom::text) end,
             metraz._believed_date(s.sold_on, s.flags) desc, s.is_own;
end;

comment on function metraz.find_houses(text) is
'The houses that a building id, a cadastral building or parcel id, or an address from the price register names. '
'building_id and sale_id (the latest) are ids in buildings and house_sales; either may be NULL. No rows if unknown.';

create or replace function metraz.find_houses(location geometry)
returns table (name text, address text, geom geometry, building_id bigint, sale_id bigint)
stable parallel safe
begin atomic
    select coalesce(s.cadastral_id, b.source_id, s.source_id), metraz._address(s.town, s.street, s.house_number),
           coalesce(st_pointonsurface(b.geom), s.geom), b.id, s.id
    from (select metraz._here(location) as point offset 0) as asked
    left join lateral (
        select * from metraz.derived_buildings as b where st_dwithin(b.geom, point, 2) order by b.geom <-> point limit 1
    ) as b on true
    left join lateral (
        select * from metraz.derived_sales as s
        where s.building_id = b.id or (b.id is null and st_dwithin(s.footprint, point, 2))
        order by metraz._believed_date(s.sold_on, s.flags) desc, s.is_own limit 1
    ) as s on true
    where coalesce(b.id, s.id) is not null;
end;

comment on function metraz.find_houses(geometry) is 
'The house at a point (any CRS), or within 2 m of it. building_id or sale_id may be NULL. No rows if there is none.';

-- Names to suggest for one that is unknown: ids that start like it, and addresses on a street like its own.
create or replace function metraz._names_like(query text) returns setof text
stable parallel safe
begin atomic
    (select distinct cadastral_id from metraz.source_objects
     where starts_with(cadastral_id, upper(left(trim(query), 13))) and (kind = 'parcel' or use = 'residential') limit 2000)
    union
    (select source_id from metraz.derived_buildings
     where starts_with(lower(source_id), lower(left(trim(query), greatest(length(trim(query)) - 6, 4)))) limit 2000)
    union
    (select distinct metraz._address(town, street, house_number) from metraz.derived_sales
     where house_number is not null and street in (
         select street from (select distinct street from metraz.derived_sales offset 0) as each_once
         where exists (select from unnest(metraz._words(street)) as word, unnest(metraz._words(query)) as asked
                       where left(word, 3) = left(asked, 3))) limit 2000);
end;

-- Each input of a house's area, where it came from, and each step from the inputs to the area.
create or replace function metraz._house_facts(building_id bigint, sale_id bigint)
returns table (
    county text, town text, street text, plot_area_m2 float8, outline geometry, covered_area_m2 float8,
    outline_source text, outline_date date, storeys float8, storeys_source text, height_m float8, height_source text,
    height_reach_m float8, model_height_m float8, scan_year int, roof_type text, eaves_m float8, pitch_deg float8, plain_estimate_m2 float8,
    lod2_area_m2 float8, model_area_m2 float8, local_factor float8, usable_area_m2 float8, usable_area_low_m2 float8,
    usable_area_high_m2 float8, usable_area_source text, estimate_basis text, norm text, note text)
stable parallel safe
begin atomic
    with ranked as (
        select 1 as rank, v.county, v.geom, v.covered_area_m2, v.storeys, v.height_m, v.height_source, d.model_area_m2,
               d.plain_area_m2, v.usable_area_m2, v.usable_area_low_m2, v.usable_area_high_m2, v.usable_area_source,
               v.estimate_basis, v.norm, v.note
        from metraz.buildings as v join metraz.derived_buildings as d using (id) where id = _house_facts.building_id
        union all
        select 2, v.county, d.footprint, v.covered_area_m2, v.storeys, v.height_m, v.height_source, d.model_area_m2,
               d.plain_area_m2, v.usable_area_m2, v.usable_area_low_m2, v.usable_area_high_m2, v.usable_area_source,
               v.estimate_basis, v.norm, d.note
        from metraz.house_sales as v join metraz.derived_sales as d using (id) where id = sale_id
    )
    select h.county, s.town, s.street, s.plot_area_m2, h.geom, h.covered_area_m2,
           case when f.id is not null then dataset.kind when b.id is not null then 'model' when h.geom is not null then 'rcn' end,
           coalesce(f.version, m.version, case when b.id is null then s.sold_on end)::date,
           h.storeys,
           case when h.storeys in (select storeys from metraz._corrections(b.key, s.cadastral_id, h.geom)) then 'you'
                when h.storeys = (select storeys from metraz.source_footprints where id = b.own_footprint_id) then 'polygons'
                when f.storeys is not null then dataset.kind when h.storeys is not null then 'model' end,
           h.height_m, h.height_source, b.height_reach_m, m.height_m, m.scan_year, b.roof_type, b.eaves_m, b.pitch_deg,
           h.plain_area_m2, b.lod2_area_m2, h.model_area_m2,
           case when h.usable_area_source = 'estimate' then nullif(h.usable_area_m2 / h.model_area_m2, 1) end,
           h.usable_area_m2, h.usable_area_low_m2, h.usable_area_high_m2, h.usable_area_source, h.estimate_basis, h.norm, h.note
    from (select * from ranked order by usable_area_m2 is null, rank limit 1) as h
    left join metraz.derived_sales as s on s.id = sale_id
    left join metraz.derived_buildings as b on b.id = _house_facts.building_id
    left join metraz.source_footprints as f on f.id = b.footprint_id
    left join metraz.datasets as dataset on dataset.id = f.dataset_id
    left join metraz.source_models as m on m.id = b.model_id;
end;

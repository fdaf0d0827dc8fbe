-- From what an appraiser knows a house by, to the house.

-- The planner takes an array or a box to match thousands of the country's rows, and would read them all.
-- The settings and each "offset 0" hold it to index probes, from the query outwards.
create or replace function metraz.find_houses(query text)
returns table (name text, address text, geom geometry, building_id bigint, sale_id bigint)
stable parallel safe rows 1 set enable_seqscan = off set jit = off
begin atomic
    with asked as materialized (
        select upper(trim(query)) as id, metraz._words(query) as words,
               metraz._words(query) || substring(query from '\d+-\d+$') as numbers
    ), objects as (
        select o.property_id, o.kind, o.use, o.cadastral_id, o.house_number, o.geom
        from asked join metraz.source_objects as o on o.cadastral_id = asked.id
        union all
        select o.property_id, o.kind, o.use, o.cadastral_id, o.house_number, o.geom
        from asked join metraz.source_objects as o
          on lower(o.house_number) = any (asked.numbers) or o.other_house_numbers && array_remove(asked.numbers, null)
        where cardinality(asked.words) > 1 and o.kind <> 'premises' and (o.kind = 'parcel' or o.use = 'residential')
          and exists (select from unnest(o.other_addresses || metraz._address(o.town, o.street, o.house_number),
                                         o.other_house_numbers || lower(o.house_number)) as known (address, number)
                      where number = any (asked.numbers) and asked.words <@ metraz._words(address))
    ), by_id as (
        -- Any source's id names the building that stands in its place. Some ids differ by letter case alone.
        select id
        from (select b.id, b.source_id from metraz.derived_buildings as b
              where b.key = lower(trim(query)) or (lower(b.source_id) = lower(trim(query)) and b.key <> lower(b.source_id))
              union all
              select b.id, said.source_id
              from (select source_id, geom from metraz._statements where key = lower(trim(query)) and entity <> 'transaction'
                    union all
                    select source_id, geom from metraz.source_footprints where not is_official and lower(source_id) = lower(trim(query))
                    union all
                    select source_id, geom from metraz.source_models where not is_official and lower(source_id) = lower(trim(query))
                    offset 0) as said,
                   lateral (select id, geom from metraz.derived_buildings as b where b.geom && said.geom offset 0) as b
              where metraz._same_outline(b.geom, said.geom, true)) as named
        order by source_id = trim(query) desc fetch first 1 rows with ties
    ), found (building_id, sale_id) as (
        select id, null::bigint from by_id
        union
        select b.id, null from asked join metraz.derived_buildings as b on b.cadastral_ids @> array[asked.id]
        union
        select s.building_id, s.id
        from objects as o, lateral (
            select s.id, s.building_id, s.cadastral_id, s.parcel_ids, s.house_number
            from metraz.source_properties as p
            join metraz.source_transactions as t on t.id = p.transaction_id
            join metraz.derived_sales as s on s.transaction_key = t.key
            where p.id = o.property_id offset 0) as s
        where o.cadastral_id = any (s.parcel_ids || s.cadastral_id) or (o.cadastral_id is null and o.house_number = s.house_number)
        union
        select b.id, null
        from objects as o,
             lateral (select id, geom, model_area_m2 from metraz.derived_buildings as b where b.geom && o.geom offset 0) as b
        where st_intersects(o.geom, st_pointonsurface(b.geom)) and (o.kind = 'building' or b.model_area_m2 is not null)
    ), houses as (
        select coalesce(s.cadastral_id, b.source_id, s.source_id) as name,
               metraz._address(s.town, s.street, s.house_number) as address,
               coalesce(st_pointonsurface(b.geom), s.geom) as geom, b.id as building_id, s.id as sale_id, s.is_own,
               s.footprint is not null as has_outline, metraz._believed_date(s.sold_on, s.flags) as sold_on
        from found
        left join lateral (select id, source_id, geom from metraz.derived_buildings where id = found.building_id offset 0) as b on true
        left join lateral (
            select id, source_id, cadastral_id, town, street, house_number, geom, footprint, is_own, sold_on, flags
            from metraz.derived_sales as s
            where (s.id = found.sale_id or s.building_id = found.building_id) and not s.is_repeat offset 0
        ) as s on true
        where coalesce(b.id, s.id) is not null
    ), places as materialized (
        select geom, (metraz._own_sales(geom))[1] as first_sale from (select distinct geom from houses) as each_once
    )
    -- Two tellings are of one house if they have the same own sales.
    select distinct on (house) name, address, houses.geom, building_id, sale_id
    from houses left join places on places.geom::bytea = houses.geom::bytea,
         lateral (select coalesce('sale ' || first_sale, 'building ' || building_id, name) as house) as each
    order by house, building_id is null, has_outline desc, sold_on desc, is_own, sale_id;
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
        select id from metraz.derived_buildings as b where st_dwithin(b.geom, point, 2) order by b.geom <-> point limit 1
    ) as under on true
    left join lateral (
        select id, source_id, cadastral_id, town, street, house_number, geom, building_id from metraz.derived_sales as s
        where not s.is_repeat and (
            s.building_id = under.id
            or s.id = any (case when under.id is null then metraz._own_sales(point) end)
               and (st_dwithin(coalesce(s.footprint, s.geom), point, 2) or st_intersects(s.plot, point)))
        order by s.footprint is null, metraz._believed_date(s.sold_on, s.flags) desc, s.is_own limit 1
    ) as s on true
    left join metraz.derived_buildings as b on b.id = coalesce(under.id, s.building_id)
    where coalesce(b.id, s.id) is not null;
end;

comment on function metraz.find_houses(geometry) is
'The house at a point (any CRS), within 2 m of it, or sold with the plot that it lies on. building_id or sale_id may be '
'NULL. No rows if there is none.';

-- Names to suggest for one that is unknown: ids that start like it, and addresses on a street like its own.
create or replace function metraz._names_like(query text) returns setof text
stable parallel safe
begin atomic
    (select distinct cadastral_id from metraz.source_objects
     where starts_with(cadastral_id, upper(left(trim(query), 13))) and (kind = 'parcel' or use = 'residential') limit 2000)
    union
    (select source_id from metraz.derived_buildings, lower(left(trim(query), greatest(length(trim(query)) - 6, 4))) as start
     where (starts_with(key, start) and key = lower(source_id)) or (starts_with(lower(source_id), start) and key <> lower(source_id))
     limit 2000)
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
    perimeter_m float8, outline_source text, outline_date date, storeys float8, storeys_source text, height_m float8,
    height_source text, height_reach_m float8, model_id bigint, model_height_m float8, scan_year int, roof_type text,
    eaves_m float8, pitch_deg float8, lod2_area_m2 float8, plain_estimate_m2 float8, lod2_factor float8,
    height_factor float8, local_factor float8, local_widening float8, usable_area_m2 float8, usable_area_low_m2 float8,
    usable_area_high_m2 float8, usable_area_source text, estimate_basis text, norm text, note text)
stable parallel safe
begin atomic
    with ranked as (
        select 1 as rank, v.county, v.geom, v.covered_area_m2, v.storeys, d.storeys_source, v.height_m, v.height_source,
               d.plain_area_m2, d.lod2_factor, d.height_factor, a.local_factor, a.local_widening, v.usable_area_m2,
               v.usable_area_low_m2, v.usable_area_high_m2, v.usable_area_source, v.estimate_basis, v.norm, v.note
        from metraz.buildings as v join metraz.derived_buildings as d using (id)
        left join metraz.derived_areas as a on a.building_id = v.id
        where id = _house_facts.building_id
        union all
        select 2, v.county, d.footprint, v.covered_area_m2, v.storeys, d.storeys_source, v.height_m, v.height_source,
               d.plain_area_m2, d.lod2_factor, d.height_factor, d.local_factor, d.local_widening, v.usable_area_m2,
               v.usable_area_low_m2, v.usable_area_high_m2, v.usable_area_source, v.estimate_basis, v.norm, d.note
        from metraz.house_sales as v join metraz.derived_sales as d using (id) where id = sale_id
    )
    select h.county, s.town, s.street, s.plot_area_m2, h.geom, h.covered_area_m2, st_perimeter(h.geom),
           case when f.id is not null then dataset.kind when b.id is not null then 'model' when h.geom is not null then 'rcn' end,
           coalesce(f.version, m.version, case when b.id is null then s.sold_on end)::date,
           h.storeys, h.storeys_source, h.height_m, h.height_source, case when h.height_source = 'inferred' then b.height_reach_m end,
           m.id, m.height_m, m.scan_year, b.roof_type, b.eaves_m, b.pitch_deg,
           case when h.height_source = 'lod2' then b.lod2_area_m2 end, h.plain_area_m2, h.lod2_factor, h.height_factor,
           h.local_factor, h.local_widening, h.usable_area_m2, h.usable_area_low_m2, h.usable_area_high_m2,
           h.usable_area_source, h.estimate_basis, h.norm, h.note
    from (select * from ranked order by usable_area_m2 is null, rank limit 1) as h
    left join metraz.derived_sales as s on s.id = sale_id
    left join metraz.derived_buildings as b on b.id = _house_facts.building_id
    left join metraz.source_footprints as f on f.id = b.footprint_id
    left join metraz.datasets as dataset on dataset.id = f.dataset_id
    left join metraz.source_models as m on m.id = b.model_id and h.height_source <> 'given';
end;

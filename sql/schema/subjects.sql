-- From what an appraiser knows a house by, to the house.

-- The register's objects at an address: either premises, or homes and parcels. drops_flat is as in _address_readings().
create or replace function metraz._objects_addressed(query text, are_premises boolean)
returns table (property_id bigint, kind text, cadastral_id text, house_number text, geom geometry, drops_flat boolean)
stable parallel safe rows 2 set enable_seqscan = off set jit = off
begin atomic
    select o.property_id, o.kind, o.cadastral_id, o.house_number, o.geom, asked.drops_flat
    from metraz._address_readings(query) as asked,
         lateral (select * from metraz.source_objects as o
                  where o.other_house_numbers @> array[asked.house_number]
                     -- These are the expressions of an index.
                     or o.house_number is not null and metraz._house_number(o.house_number) = asked.house_number
                        and translate(lower(right(coalesce(street, town), 3)), 'ąćęłńóśźżĄĆĘŁŃÓŚŹŻ', 'acelnoszzacelnoszz')
                            = any (array(select right(word, 3) from string_to_table(asked.phrase, ' ') as word
                                         union select right(asked.phrase, 3)))
                  offset 0) as o
    where asked.phrase <> '' and (o.kind = 'premises') = are_premises and (o.kind <> 'building' or o.use = 'residential')
      and exists (select from unnest(o.other_addresses || metraz._address(o.town, o.street, o.house_number),
                                     o.other_house_numbers || lower(o.house_number)) as known (address, number),
                              string_to_array(metraz._phrase(left(address, -length(number))), ' ') as words
                  where metraz._house_number(number) = asked.house_number and string_to_array(asked.phrase, ' ') <@ words
                    and words[cardinality(words)] = any (string_to_array(asked.phrase, ' ')))
    order by asked.drops_flat fetch first 1 rows with ties;
end;

-- The houses that the price register knows by an id or an address. It is all that a database without PRG has.
create or replace function metraz._registered_houses(query text) returns table (building_id bigint, sale_id bigint)
stable parallel safe rows 1 set enable_seqscan = off set jit = off
begin atomic
    with objects as (
        select o.property_id, o.kind, o.cadastral_id, o.house_number, o.geom
        from metraz.source_objects as o where o.cadastral_id = upper(trim(query))
        union all
        select property_id, kind, cadastral_id, house_number, geom from metraz._objects_addressed(query, false)
    )
    select s.building_id, s.id
    from objects as o, lateral (
        select s.id, s.building_id, s.cadastral_id, s.parcel_ids, s.house_number
        from metraz.source_properties as p
        join metraz.source_transactions as t on t.id = p.transaction_id
        join metraz._sold_houses as s on s.transaction_key = t.key
        where p.id = o.property_id offset 0) as s
    where o.cadastral_id = any (s.parcel_ids || s.cadastral_id) or (o.cadastral_id is null and o.house_number = s.house_number)
    union
    select b.id, null
    from objects as o,
         lateral (select id, geom, model_area_m2 from metraz.derived_buildings as b where b.geom && o.geom offset 0) as b
    where st_intersects(o.geom, st_pointonsurface(b.geom)) and (o.kind = 'building' or b.model_area_m2 is not null);
end;

-- One row: a house as find_houses() gives it, with its best sale. With no building and no sale, it is the bare site.
create or replace function metraz._house(building_id bigint, sale_id bigint, address_id bigint, parcel_ids text[], point geometry)
returns table (name text, address text, geom geometry, found_building_id bigint, found_sale_id bigint, found_parcel_ids text[])
language plpgsql stable parallel safe rows 1 set search_path from current
set enable_seqscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_variable
begin
    return query
    select coalesce(s.cadastral_id, b.source_id, s.source_id, array_to_string(parcel_ids, ', '), asked.address),
           coalesce(own.address, asked.address, metraz._address(s.town, s.street, s.house_number),
                    (select min(metraz._address(a.town, a.street, a.house_number))
                     from metraz._land(parcel_ids) as land, metraz._addresses as a, metraz.derived_address_links as link, metraz._parcels as p
                     where a.geom && land.geom and link.address_id = a.id and link.is_clear and p.id = link.parcel_id
                       and p.parcel_id = any (parcel_ids))),
           coalesce(st_pointonsurface(b.geom), s.geom, (select st_pointonsurface(land.geom) from metraz._land(parcel_ids) as land), point),
           b.id, s.id,
           (select array_agg(distinct id order by id)
            from unnest(parcel_ids || metraz._parcels_under(coalesce(b.geom, s.footprint))) as id)
    from metraz._addresses_of(building_id) as own
    left join metraz.derived_buildings as b on b.id = building_id
    left join lateral (
        select * from metraz._sold_houses as s
        where (s.id = sale_id or s.building_id = building_id) and not s.is_repeat
        order by s.footprint is null, metraz._believed_date(s.sold_on, s.flags) desc, s.is_own, s.id limit 1
    ) as s on true
    left join lateral (
        select metraz._address(a.town, a.street, a.house_number) as address from metraz._addresses as a where a.id = address_id
    ) as asked on true;
end $$;

create or replace function metraz.find_houses(query text)
returns table (name text, address text, geom geometry, building_id bigint, sale_id bigint, parcel_ids text[])
language plpgsql stable parallel safe rows 1 set search_path from current
set enable_seqscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_column
begin
    return query
    with sites as materialized (
        select * from metraz._sites_named(query)
    ), sold_there as materialized (
        -- The price register may know which house has an address, or a house that no map has yet.
        select site, s.building_id, s.id as sale_id, address_id, sites.parcel_ids
        from sites
        left join metraz._addresses as a on a.id = address_id
        cross join metraz._land(case when sites.building_id is null and is_clear then sites.parcel_ids end) as land
        cross join lateral (
            select * from metraz._sold_houses as s
            where s.geom && coalesce(st_expand(a.geom, 100), land.geom) and not s.is_repeat offset 0) as s
        where s.building_id is null and st_intersects(land.geom, s.geom)
           or not s.is_own and metraz._house_number(s.house_number) = metraz._house_number(a.house_number)
              and metraz._address_key(s.town, s.street, s.house_number) = metraz._address_key(a.town, a.street, a.house_number)
    ), found as (
        select building_id, null::bigint as sale_id, address_id, parcel_ids, geom from sites
        where (is_clear and building_id is not null) or site not in (select site from sold_there)
        union
        select building_id, sale_id, address_id, case when building_id is null then parcel_ids end, null from sold_there
        union
        select building_id, sale_id, null, null, null
        from (select * from metraz._registered_houses(query) offset 0) as registered
        where not exists (select from sites where address_id is not null or parcel_ids is not null)
    ), houses as materialized (
        select house.*, s.footprint is null as lacks_outline, metraz._believed_date(s.sold_on, s.flags) as sold_on, s.is_own
        from found
        cross join metraz._house(found.building_id, found.sale_id, found.address_id, found.parcel_ids, found.geom) as house
        left join metraz._sold_houses as s on s.id = house.found_sale_id
        where house.name is not null
    )
    -- Two tellings are of one house if they have the same own sales.
    select distinct on (same_house) name, address, geom, found_building_id, found_sale_id, found_parcel_ids
    from houses,
         coalesce(case when (select count(*) from houses) > 1 and coalesce(found_building_id, found_sale_id) is not null
                       then 'sale ' || (metraz._own_sales(geom))[1] end,
                  'building ' || found_building_id, name || coalesce(geom::text, '')) as same_house
    order by same_house, found_building_id is null, lacks_outline, sold_on desc, is_own, found_sale_id,
             cardinality(found_parcel_ids) desc nulls last;
end $$;

comment on function metraz.find_houses(text) is
'The houses that a name may mean: a building''s id, an address, whole ids of parcels, or their numbers with their district. '
'With several rows, it is for you to choose. building_id and sale_id (the latest) are ids in buildings and house_sales. '
'Either may be NULL, and both are for an address or a parcel with no known house. parcel_ids has the parcels that were named '
'and those under the house. No rows if the name is unknown; similar_names() then suggests others.';

create or replace function metraz.find_houses(location geometry)
returns table (name text, address text, geom geometry, building_id bigint, sale_id bigint, parcel_ids text[])
language plpgsql stable parallel safe rows 1 set search_path from current
set enable_seqscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_column
declare
    point constant geometry := metraz._here(location);
    parcel constant text[] := (metraz._parcels_under(st_pointonsurface(point)))[1:1];
    land constant geometry := (select geom from metraz._land(parcel));
    under metraz.derived_buildings;
    buildings bigint[];
    sale record;
begin
    select * into under from metraz.derived_buildings as b where st_dwithin(b.geom, point, 2) order by b.geom <-> point limit 1;
    -- A point in a building means that building, unless it is a shed or a garage beside a house.
    if (st_intersects(under.geom, point) and (metraz._may_be_a_home(under.kind, under.covered_area_m2) or under.kind = 'other')) is not true then
        buildings := array(select * from metraz._homes_on(land));
    end if;
    if coalesce(buildings, '{}') = '{}' and under.id is not null then
        buildings := array[under.id];
    end if;
    if buildings <> '{}' then
        return query
        select house.* from unnest(buildings) as id, metraz._house(id, null, null, case when id is distinct from under.id then parcel end, point) as house;
        return;
    end if;

    select s.id, s.building_id into sale from metraz._sold_houses as s
    where not s.is_repeat and s.id = any (metraz._own_sales(point))
      and (st_dwithin(coalesce(s.footprint, s.geom), point, 2) or st_intersects(s.plot, point))
    order by s.footprint is null, metraz._believed_date(s.sold_on, s.flags) desc, s.is_own limit 1;
    if sale.id is not null then
        return query select * from metraz._house(sale.building_id, sale.id, null, parcel, point);
    elsif parcel is not null then
        return query select * from metraz.find_houses(parcel[1]);
    end if;
end $$;

comment on function metraz.find_houses(geometry) is
'The house at a point (any CRS), or else those on the parcel under it, or the one within 2 m of it or sold with the plot that '
'it lies on. building_id and sale_id are both NULL for a parcel with no known house. No rows if there is none of these.';

-- A sold house keeps the plot that it was sold with, unless that has since been divided or several parcels are named.
create or replace function metraz._plot_facts(building_id bigint, sale_id bigint, named_ids text[])
returns table (parcel_ids text[], district text, plot_area_m2 float8, plot_source text, plot geometry, homes_on_plot bigint,
               plot_county text, town text, street text)
stable parallel safe rows 1
begin atomic
    select case when is_as_sold then coalesce(s.parcel_ids, named_ids) else named_ids end, land.district,
           case when is_as_sold then s.plot_area_m2 else land.area_m2 end,
           case when is_as_sold then case when s.told_plot_m2 is not null then 'sales' else 'rcn' end when land.geom is not null then 'cadastre' end,
           case when is_as_sold then coalesce(s.plot, land.geom) else land.geom end,
           case when not is_as_sold then (select count(*) from metraz._homes_on(land.geom)) end,
           land.county, coalesce(own.town, s.town), coalesce(own.street, s.street)
    from metraz._land(named_ids) as land
    cross join metraz._addresses_of(building_id) as own
    left join metraz._sold_houses as s on s.id = sale_id,
    lateral (select s.plot_area_m2 is not null and not s.flags && '{plot_from_cadastre}'
                    and (named_ids is null or cardinality(named_ids) = 1 and (s.parcel_ids @> named_ids) is not false)
                    as is_as_sold) as choice;
end;

-- Each input of a house's area, where it came from, and each step from the inputs to the area.
create or replace function metraz._house_facts(building_id bigint, sale_id bigint)
returns table (
    county text, outline geometry, covered_area_m2 float8,
    perimeter_m float8, outline_source text, outline_date date, storeys float8, storeys_source text, height_m float8,
    height_source text, height_reach_m float8, model_id bigint, model_height_m float8, scan_year int, roof_type text,
    eaves_m float8, pitch_deg float8, lod2_area_m2 float8, plain_estimate_m2 float8, lod2_factor float8,
    height_factor float8, local_factor float8, local_widening float8, usable_area_m2 float8, usable_area_low_m2 float8,
    usable_area_high_m2 float8, usable_area_source text, estimate_basis text, norm text, note text, attic_probability float8,
    attic_factor float8, hull_m2 float8, width_m float8, party_wall_m float8, has_garage_apart boolean, lod1_pairs int, stated_areas int,
    borrowed_areas int)
stable parallel safe
begin atomic
    with ranked as (
        select 1 as rank, v.county, v.geom, v.covered_area_m2, v.storeys, d.storeys_source, v.height_m, v.height_source,
               d.plain_area_m2, d.lod2_factor, d.height_factor, a.local_factor, a.local_widening, v.usable_area_m2,
               v.usable_area_low_m2, v.usable_area_high_m2, v.usable_area_source, v.estimate_basis, v.norm, v.note,
               a.attic_probability, a.attic_factor
        from metraz.buildings as v join metraz.derived_buildings as d using (id)
        left join metraz.derived_areas as a on a.building_id = v.id
        where id = _house_facts.building_id
        union all
        select 2, v.county, d.footprint, v.covered_area_m2, v.storeys, d.storeys_source, v.height_m, v.height_source,
               d.plain_area_m2, d.lod2_factor, d.height_factor, d.local_factor, d.local_widening, v.usable_area_m2,
               v.usable_area_low_m2, v.usable_area_high_m2, v.usable_area_source, v.estimate_basis, v.norm,
               _metraz_area_note(d.note, v.attic_probability), d.attic_probability, d.attic_factor
        from metraz.house_sales as v join metraz._sold_houses as d using (id) where id = sale_id
    )
    select h.county, h.geom, h.covered_area_m2, st_perimeter(h.geom),
           case when f.id is not null then dataset.kind when b.cadastral_building_id is not null then 'cadastre'
                when b.id is not null then 'model' when h.geom is not null then 'rcn' end,
           coalesce(f.version, case when b.cadastral_building_id is null then m.version end,
                    case when b.id is null then s.sold_on end)::date,
           h.storeys, h.storeys_source, h.height_m, h.height_source, case when h.height_source = 'inferred' then b.height_reach_m end,
           m.id, m.height_m, m.scan_year, b.roof_type, b.eaves_m, b.pitch_deg,
           case when h.height_source = 'lod2' then b.lod2_area_m2 end, h.plain_area_m2, h.lod2_factor, h.height_factor,
           h.local_factor, h.local_widening, h.usable_area_m2, h.usable_area_low_m2, h.usable_area_high_m2,
           h.usable_area_source, h.estimate_basis, h.norm, h.note, h.attic_probability, h.attic_factor, _metraz_hull_m2(h.geom),
           _metraz_width_m(h.geom), b.party_wall_m, b.has_garage_apart,
           case when h.height_source = 'lod1' and b.eaves_m is null
                 and metraz._lod1_gap_ratio(gaps.ratios_used, b.kind, b.lod1_top_m, b.recorded_storeys, b.covered_area_m2) is not null
                then gaps.pairs_used end,
           lesson.stated_areas, lesson.borrowed_areas
    from (select * from ranked order by usable_area_m2 is null, rank limit 1) as h
    left join metraz._sold_houses as s on s.id = sale_id
    left join metraz.derived_buildings as b on b.id = _house_facts.building_id
    left join metraz.source_footprints as f on f.id = b.footprint_id
    left join metraz.datasets as dataset on dataset.id = f.dataset_id
    left join metraz.source_models as m on m.id = b.model_id and h.height_source <> 'given'
    left join metraz.lod1_gaps as gaps on gaps.county = b.county
    left join metraz.county_lessons as lesson on lesson.county = h.county;
end;

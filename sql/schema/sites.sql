-- From an id, an address or parcels' numbers to the site that they name. Sales play no part, so these can place them.
-- The planner takes an array or a box to match thousands of the country's rows, and would read them all.
-- The settings and each "offset 0" hold it to index probes, from the query outwards.

-- Any source's id names the building that stands in its place. Some ids differ by letter case alone.
create or replace function metraz._buildings_with_id(name text) returns setof bigint
language plpgsql stable parallel safe rows 1 set search_path from current
set enable_seqscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
begin
    return query
    (select id
     from (select b.id, b.source_id from metraz.derived_buildings as b
           where b.key = lower(name) or (lower(b.source_id) = lower(name) and b.key <> lower(b.source_id))
           union all
           select b.id, said.source_id
           from (select source_id, geom from metraz._statements
                 where key = lower(name) and entity in ('footprint', 'model', 'cadastral_building') and retired_on is null
                 union all
                 select source_id, geom from metraz.source_footprints where not is_official and lower(source_id) = lower(name)
                 union all
                 select source_id, geom from metraz.source_models where not is_official and lower(source_id) = lower(name)
                 offset 0) as said,
                lateral (select id, geom from metraz.derived_buildings as b where b.geom && said.geom offset 0) as b
           where metraz._same_outline(b.geom, said.geom, true)) as named
     order by source_id = name desc fetch first 1 rows with ties)
    union
    select id from metraz.derived_buildings where cadastral_ids @> array[upper(name)];
end $$;

-- The streets and villages that a phrase names. In one town, that very name comes before one that is shortened to it, and a
-- street before a square. Where several remain, as with two patrons of one surname, each has rivals.
create or replace function metraz._streets_named(asked text) returns table (town text, street text, has_rivals boolean)
stable parallel safe rows 2
begin atomic
    select town, street, count(*) filter (where not is_whole) over (partition by town) > 1
    from (select distinct town, street, is_whole,
                 rank() over (partition by town order by is_whole desc, not is_whole and street ~* '^(al|pl|os)(ej[ae]|ac|iedle|\.) ') as place
          from metraz.derived_phrases where kind = 'street' and phrase = asked collate "C") as named
    where place = 1;
end;

-- Where the town is named, a postcode may be a little off, and only one of another region rules an address out.
create or replace function metraz._addresses_named(query text) returns table (address_id bigint, drops_flat boolean)
language plpgsql stable parallel safe rows 1 set search_path from current
set enable_seqscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
declare
    tidied constant text := metraz._tidied_address(query);
    asked_postcode constant text := metraz._postcode_in(tidied);
    after_postcode constant text := metraz._phrase(regexp_replace(split_part(tidied, asked_postcode, 2), '[,\d].*', ''));
    asked_commune constant text := metraz._commune_in(metraz._folded(query));
    letters int;
begin
    -- The reading that uses most of the query wins. A shorter one, such as a street alone, may fit thousands of towns.
    for letters in select distinct length(phrase) from metraz._address_readings(query) order by 1 desc loop
        return query
        with fitting as (
            select distinct a.*, reading.drops_flat, a.postcode = asked_postcode as has_postcode
            from (select * from metraz._address_readings(query) where length(phrase) = letters offset 0) as reading,
            lateral (
                select a.id, a.postcode, named.town, named.has_rivals
                from metraz._streets_named(reading.phrase) as named,
                     lateral (select id, postcode, commune from metraz._addresses as a
                              where (a.town, coalesce(a.street, ''), metraz._house_number(a.house_number))
                                  = (named.town, coalesce(named.street, ''), reading.house_number) offset 0) as a
                where case when asked_commune is null then true else (metraz._phrase(a.commune) <> asked_commune) is not true end
                  and case
                      when asked_postcode is null or a.postcode = asked_postcode then true
                      -- This reading took what follows the postcode for a post office.
                      when strpos(reading.phrase, after_postcode) = 0 then false
                      else a.postcode is null
                           or left(a.postcode, 2) = left(asked_postcode, 2) and strpos(reading.phrase, metraz._phrase(named.town)) > 0
                  end
                limit case when asked_postcode is null then 30 end) as a
        )
        -- That only one of two rival streets has the number does not show that it is the one meant.
        select id, counted.drops_flat
        from (select *, count(*) over (partition by town, fitting.drops_flat) as in_town from fitting) as counted
        where not has_rivals or in_town > 1
        order by has_postcode is true desc, counted.drops_flat fetch first 1 rows with ties;
        exit when found;
    end loop;
end $$;

-- The parcels of a district that have this number, on any map sheet.
create or replace function metraz._parcels_numbered(district_key text, number text) returns setof text
stable parallel safe rows 1
begin atomic
    select parcel_id from metraz._parcels where key = district_key || '.' || number
    union
    select parcel_id from metraz._parcels
    where key ~>=~ (district_key || '.ar_') and key ~<~ (district_key || '.as') and split_part(key, '.', 4) = number;
end;

-- After a whole id, a bare number is of the same district. No rows if the query has no whole id.
create or replace function metraz._parcel_ids_in(query text) returns setof text
immutable parallel safe rows 2
begin atomic
    select case when word ~ '_' then word else first_stem || word end
    from (select substring(query from '(?i)\d{6}_\d\.\d{4}\.(?:AR_[^.\s]+\.)?') as first_stem) as whole,
         regexp_split_to_table(left(query, 4000), '[\s,;+]+') as word
    where word ~ '^\d' and first_stem is not null;
end;

-- A row for each set of parcels that the query may mean. Each set has every parcel that was asked for.
create or replace function metraz._parcels_named(query text) returns table (parcel_ids text[], is_sure boolean)
language plpgsql stable parallel safe rows 1 set search_path from current
set enable_seqscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
declare
    asked_commune constant text := metraz._commune_in(metraz._folded(query));
begin
    if exists (select from metraz._parcel_ids_in(query)) then
        return query
        select array_agg(distinct p.parcel_id order by p.parcel_id), true
        from metraz._parcel_ids_in(query) as asked (id)
        left join lateral (select parcel_id from metraz._parcels where key = lower(asked.id) offset 0) as p on true
        having bool_and(p.parcel_id is not null);
        return;
    end if;

    -- "Piątnica 12" may well be an address that we lack, unless the county's addresses show that Piątnica is no village.
    return query
    select distinct array_agg(p.parcel_id order by p.parcel_id), bool_and(
               reading.is_marked or district.is_whole and (
                   number ~ '/' or cardinality(reading.numbers) > 1
                   or exists (select from metraz.datasets where kind = 'addresses' and county = left(district_key, 4))
                      and not exists (select from metraz.derived_phrases
                                      where kind in ('town', 'street') and phrase = reading.phrase collate "C")))
    from metraz._parcel_readings(query) with ordinality as reading,
         lateral (select district_key, bool_or(is_whole) as is_whole from metraz.derived_phrases
                  where kind = 'district' and phrase = reading.phrase collate "C"
                    and case when asked_commune is null then true else (metraz._phrase(town) <> asked_commune) is not true end
                  group by district_key limit 300) as district,
         unnest(reading.numbers) as number,
         lateral (select * from metraz._parcels_numbered(district_key, number) offset 0) as p (parcel_id)
    group by reading.ordinality, reading.numbers, regexp_replace(p.parcel_id, '[^.]*$', '')
    having count(*) = cardinality(reading.numbers);
end $$;

-- A row for each building that each site may have, or one with none. `site` is the same in the rows of one site.
create or replace function metraz._sites_named(query text)
returns table (site text, building_id bigint, address_id bigint, parcel_ids text[], geom geometry, is_clear boolean)
language plpgsql stable parallel safe rows 1 set search_path from current
set enable_seqscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_column
begin
    -- A flat's id starts with its building's.
    return query
    select 'building ' || b.id, b.id, null::bigint, null::text[], st_pointonsurface(b.geom), true
    from metraz._buildings_with_id(regexp_replace(trim(query), '(?i)(?<=_BUD)\.[^.]+_LOK$', '')) as named (id),
         lateral (select id, geom from metraz.derived_buildings where id = named.id offset 0) as b;
    if found then
        return;
    end if;

    -- "Piątnica 12/3" may be a flat at number 12, or a parcel.
    return query
    with addresses as materialized (select * from metraz._addresses_named(query))
    select 'address ' || a.id, link.building_id, a.id,
           (select array[parcel_id] from metraz._parcels where id = link.parcel_id), a.geom, link.is_clear
    from addresses,
         lateral (select id, geom from metraz._addresses where id = addresses.address_id offset 0) as a,
         lateral (select * from metraz.derived_address_links where address_id = a.id offset 0) as link
    union all
    select 'parcels ' || named.parcel_ids::text, home.id, null, named.parcel_ids, st_pointonsurface(land.geom), count(*) over each_site = 1
    from metraz._parcels_named(query) as named
    cross join lateral metraz._land(named.parcel_ids) as land
    left join lateral metraz._homes_on(land.geom) as home (id) on true
    where named.is_sure and not exists (select from addresses where not drops_flat)
    window each_site as (partition by named.parcel_ids);
end $$;

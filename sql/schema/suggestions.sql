-- Completing a name as it is typed, and suggesting names for one that is unknown.

create or replace function metraz._phrases_starting(asked_kind text, start text, most int) returns setof metraz.derived_phrases
stable parallel safe rows 50
begin atomic
    select * from metraz.derived_phrases
    where kind = asked_kind and phrase >= start collate "C" and phrase < (start || '~') collate "C"
    order by phrase limit most;
end;

create or replace function metraz._parcels_starting(start text, most int) returns setof metraz._parcels
stable parallel safe rows 10
begin atomic
    select * from metraz._parcels where key ~>=~ lower(start) and key ~<~ (lower(start) || '~') order by key using ~<~ limit most;
end;

create or replace function metraz._addresses_in(asked_town text, asked_street text) returns setof metraz._addresses
stable parallel safe rows 30
begin atomic
    select * from metraz._addresses where (town, coalesce(street, '')) = (asked_town, coalesce(asked_street, ''));
end;

create or replace function metraz.complete_place(prefix text, max_count int default 10)
returns table (name text, kind text, geom geometry)
language plpgsql stable parallel safe rows 10 set search_path from current
set enable_seqscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_column
declare
    most constant int := least(coalesce(max_count, 10), 1000);
    typed constant text := regexp_replace(metraz._folded(left(prefix, 300)), '\m\d\d-\d{3}\M', ' ');
    -- The last word is unfinished, and so is not yet an abbreviation or a title.
    last_word constant text := substring(typed from '[a-z0-9]*$');
    earlier_words constant text := metraz._phrase(regexp_replace(typed, '[a-z0-9]*$', ''));
    start constant text := ltrim(earlier_words || ' ' || last_word);
begin
    perform _metraz_size(max_count, 'max_count');
    if typed ~ '^\s*\d{6}_' then
        return query select parcel_id, text 'parcel', st_pointonsurface(geom) from metraz._parcels_starting(trim(typed), most);
        return;
    elsif coalesce(start, '') = '' then
        return;
    end if;

    return query
    with numbers as (
        select phrase, house_number from metraz._address_readings(typed) where not drops_flat
        union
        select earlier_words, '' where last_word = ''
    ), found (name, kind, geom, turn, size) as (
        select metraz._address(a.town, a.street, a.house_number), text 'address', a.geom, 1,
               -metraz._leading_number(a.house_number)
        from numbers,
             lateral (select * from metraz._streets_named(numbers.phrase) limit 10) as named,
             lateral (select * from metraz._addresses_in(named.town, named.street) offset 0) as a
        where starts_with(metraz._house_number(a.house_number), numbers.house_number)
        union all
        -- "Polna 12, Łom" has its whole number, and its town is unfinished.
        select metraz._address(a.town, a.street, a.house_number), 'address', a.geom, 1, -metraz._leading_number(a.house_number)
        from numbers,
             metraz._phrases_starting('street', nullif(numbers.phrase, ''), 300) as named,
             lateral (select * from metraz._addresses_in(named.town, named.street)
                      where metraz._house_number(house_number) = numbers.house_number offset 0) as a
        where typed ~ '\d\D*[ ,;]\D*$'
        union all
        select p.parcel_id, 'parcel', st_pointonsurface(p.geom), 2, -length(p.parcel_id)
        from metraz._parcel_readings(typed) as reading,
             lateral (select distinct district_key from metraz.derived_phrases
                      where kind = 'district' and phrase = reading.phrase collate "C" limit 5) as district,
             metraz._parcels_starting(district_key || '.' || reading.numbers[1], most) as p
        where cardinality(reading.numbers) = 1
        union all
        select town, 'town', geom, 3, size from metraz._phrases_starting('town', start, 1500)
        union all
        select metraz._address(town, street, null), 'street', geom, 4, size
        from metraz._phrases_starting('street', start, 300) where street is not null
        union all
        select 'obręb ' || street, 'district', geom, 5, size
        from metraz._phrases_starting('district', nullif(metraz._district_phrase(typed), ''), 50) where street is not null
    )
    select name, kind, geom
    from (select distinct * from (select * from found order by turn, size desc nulls last, name limit 4 * most) as best) as each_once
    order by turn, size desc nulls last, name limit most;
end $$;

comment on function metraz.complete_place is
'Addresses, parcels, towns, streets and districts whose names start with prefix, for a search box. kind says which, and geom is '
'a point in it. find_houses() takes the name of an address or a parcel. No rows if prefix is NULL or empty.';

-- A slip is seldom in both the town and the street, and either may come first in a phrase.
create or replace function metraz._phrases_like(asked_kind text, asked text)
returns table (town text, street text, district_key text, likeness float8)
stable parallel safe rows 5 set enable_seqscan = off
begin atomic
    select town, street, district_key, max(metraz._phrase_likeness(asked, phrase))
    from (select distinct near.phrase, near.town, near.street, near.district_key
          from (select distinct unnest(array[word || ' ', left(word, 3), left(word, 2)]) as start
                from unnest(array[split_part(asked, ' ', 1), split_part(asked, ' ', -1)]) as word where word <> '') as starts,
               metraz._phrases_starting(asked_kind, start, case when start ~ ' $' then 20000 else 1000 end) as near
          where abs(length(near.phrase) - length(asked)) <= 10) as near
    group by town, street, district_key
    order by 4 desc, 1, 2 limit 5;
end;

create or replace function metraz._addresses_like(query text) returns table (name text, likeness float8)
stable parallel safe set enable_seqscan = off
begin atomic
    select metraz._address(a.town, a.street, a.house_number) || coalesce(', ' || case when query ~ '\d\d-\d{3}' then a.postcode end, ''),
           near.likeness - case when metraz._house_number(a.house_number) = reading.house_number then 0 else 0.2 end
           - least(abs(metraz._leading_number(a.house_number) - metraz._leading_number(reading.house_number)), 50) / 1000.0
    from (select phrase, house_number from metraz._address_readings(query)
          union select metraz._phrase(query), '1' where query !~ '\d') as reading,
         metraz._phrases_like('street', reading.phrase) as near,
         lateral (select * from metraz._addresses_in(near.town, near.street)
                  order by metraz._house_number(house_number) <> reading.house_number,
                           abs(metraz._leading_number(house_number) - metraz._leading_number(reading.house_number)), house_number
                  limit case when near.likeness = 1 then 3 else 1 end) as a;
end;

-- A parcel that has been divided leaves 12/1 and 12/2 in place of 12.
create or replace function metraz._parcels_like(query text) returns table (name text, likeness float8)
stable parallel safe set enable_seqscan = off
begin atomic
    select p.parcel_id, near.likeness - case when p.key = stem || number then 0.01 else 0.2 end
    from metraz._parcel_readings(query) as reading, unnest(reading.numbers) as number,
         metraz._phrases_like('district', reading.phrase) as near,
         concat(near.district_key, '.') as stem,
         lateral (select * from metraz._parcels where key = stem || number
                  union select * from metraz._parcels_starting(stem || split_part(number, '/', 1) || '/', 3)) as p;
end;

create or replace function metraz._ids_like(query text) returns table (name text, likeness float8)
stable parallel safe set enable_seqscan = off
begin atomic
    select name, metraz._phrase_likeness(lower(query), lower(name))
    from ((select distinct cadastral_id from metraz.source_objects
           where starts_with(cadastral_id, upper(left(query, 13))) and (kind = 'parcel' or use = 'residential') limit 2000)
          union
          (select source_id from metraz.derived_buildings, lower(left(query, greatest(length(query) - 6, 4))) as start
           where (starts_with(key, start) and key = lower(source_id)) or (starts_with(lower(source_id), start) and key <> lower(source_id))
           limit 2000)
          union
          select parcel_id from generate_series(1, 4) as cut, metraz._parcels_starting(left(query, -cut), 50)
          where query ~ '^\d{6}_') as ids (name)
    where query !~ '\s';
end;

-- For a database that has the price register's addresses alone.
create or replace function metraz._sold_addresses_like(query text) returns table (name text, likeness float8)
stable parallel safe
begin atomic
    select name, greatest(metraz._phrase_likeness(metraz._phrase(query), metraz._phrase(name)),
                          metraz._phrase_likeness(metraz._phrase(query), metraz._phrase(split_part(name, ', ', -1))))
    from (select distinct metraz._address(town, street, house_number) as name from metraz.derived_sales
          where house_number is not null and not exists (select from metraz.derived_phrases where kind = 'street') and street in (
              select street from (select distinct street from metraz.derived_sales offset 0) as each_once
              where exists (select from string_to_table(metraz._phrase(street), ' ') as word,
                                        string_to_table(metraz._phrase(query), ' ') as asked
                            where left(word, 3) = left(asked, 3))) limit 2000) as sold;
end;

create or replace function metraz.similar_names(query text, max_count int default 5)
returns table (name text, likeness float8)
stable parallel safe rows 5 set jit = off
begin atomic
    select name, max(likeness)
    from left(trim(query), 300) as asked,
         lateral (select * from metraz._addresses_like(asked) union all select * from metraz._parcels_like(asked)
                  union all select * from metraz._ids_like(asked) union all select * from metraz._sold_addresses_like(asked)) as near
    where likeness > 0.3 and metraz._phrase(name) <> metraz._phrase(asked)
    group by name order by 2 desc, 1 limit max_count;
end;

comment on function metraz.similar_names is
'Loaded addresses and ids that are like a name that find_houses() does not know, the likest first, with a likeness of up to 1. '
'It never gives the name itself back. No rows if query is NULL.';

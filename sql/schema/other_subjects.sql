-- From what an appraiser knows a flat or a plot by, to it. subjects.sql does the same for houses.

-- The addresses at which flats were sold that a query may mean. It is all that a database without PRG has.
create or replace function metraz._flats_at(query text) returns table (sale_id bigint, drops_flat boolean)
stable parallel safe rows 20 set enable_seqscan = off set jit = off
begin atomic
    select distinct s.id, o.drops_flat
    from metraz._objects_addressed(query, true) as o,
         lateral (select s.id from metraz.source_properties as p
                  join metraz.source_transactions as t on t.id = p.transaction_id
                  join metraz.derived_sales as s on s.transaction_key = t.key and s.kind = 'flat'
                  where p.id = o.property_id and s.cadastral_id is not distinct from o.cadastral_id offset 0) as s;
end;

-- A point in the one building where the register has flats at an address. NULL if there is none, or several.
create or replace function metraz._block_addressed(query text) returns geometry
stable strict parallel safe
return (select st_pointonsurface(coalesce(metraz._registered_outline(min(building)), (array_agg(geom order by geom))[1]))
        from metraz._objects_addressed(query, true), metraz._building_of_flat(cadastral_id) as building
        where building is not null having count(distinct building) = 1);

create or replace function metraz.find_flats(query text)
returns table (flat text, building_address text, geom geometry, building_id bigint, sale_id bigint)
language plpgsql stable parallel safe rows 1 set search_path from current
set enable_seqscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_column
declare
    name constant text := upper(trim(query));
    building_name constant text := coalesce(metraz._building_of_flat(name), name);
    written_number constant text := metraz._flat_number(name, query);
    -- "5/12" is a house number if there is one. After "m." or a second stroke, the number is surely a flat's.
    may_be_whole constant boolean := name !~ '_LOK$' and metraz._tidied_address(query) ~ ('(^|\s)\d+[a-z]?/' || written_number || '\M(?!/)');
begin
    return query
    with sold as materialized (
        select s.id, s.geom, s.building_id, metraz._address(s.town, s.street, s.house_number) as address, named.drops_flat
        from (select * from metraz._flats_at(query)
              union all
              select id, true from metraz.derived_sales where cadastral_id = name and kind = 'flat') as named,
             lateral (select * from metraz.derived_sales where id = named.sale_id offset 0) as s
    ), buildings as materialized (
        (select distinct on (geom) address, geom, building_id, drops_flat from sold order by geom, address)
        union all
        select coalesce(metraz._address(a.town, a.street, a.house_number), own.address),
               coalesce(st_pointonsurface(b.geom), site.geom), b.id,
               (metraz._house_number(a.house_number) like '%/' || written_number) is not true
        from metraz._sites_named(query) as site
        cross join metraz._addresses_of(site.building_id) as own
        left join metraz._addresses as a on a.id = site.address_id
        left join metraz.derived_buildings as b on b.id = site.building_id
        where not exists (select from sold) and site.site !~ '^parcels'
    ), known as (
        select * from buildings
        union all
        select (select min(metraz._address(town, street, house_number)) from metraz.source_objects where cadastral_id = building_name),
               st_pointonsurface(outline), null, true
        from metraz._registered_outline(building_name) as outline
        where not exists (select from buildings) and building_name ~ '_BUD$' and outline is not null
    )
    select coalesce(s.cadastral_id, case when name ~ '_LOK$' then name else asked.number end), known.address, known.geom,
           known.building_id, s.id
    from known
    cross join lateral (select case when drops_flat or not may_be_whole then written_number end as number) as asked
    left join lateral (
        select s.id, s.cadastral_id
        from (select id from sold where sold.geom is not distinct from known.geom
              union
              select id from metraz.derived_sales
              where block_id in (metraz._block_id(known.geom, false), metraz._block_id(known.geom, true))
                and (is_own or not exists (select from sold))) as there
        join metraz.derived_sales as s using (id)
        where s.flat_number = asked.number and (name !~ '_LOK$' or s.cadastral_id = name)
        order by metraz._believed_date(s.sold_on, s.flags) desc, s.is_own, s.id limit 1) as s on true;
end $$;

comment on function metraz.find_flats is
'The flats that a name may mean: a flat''s cadastral id, or an address such as "Łódź, Piotrkowska 5/12". With several rows, it '
'is for you to choose. flat is its id or else its number, for comparable_flats(), and NULL if the name is only a building''s. '
'geom is the building''s point. sale_id is its latest sale in flat_sales, and NULL if it has none. No rows if the building is unknown.';

create or replace function metraz.find_plots(query text)
returns table (parcel_ids text[], outline geometry, plot_area_m2 float8, area_source text, sale_id bigint)
language plpgsql stable parallel safe rows 1 set search_path from current
set enable_seqscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_column
begin
    return query
    with in_cadastre as materialized (
        select distinct named.ids, land.geom, land.area_m2, text 'cadastre' as source
        from (select coalesce(site.parcel_ids, metraz._parcels_under(site.geom)) as ids from metraz._sites_named(query) as site) as named,
             metraz._land(named.ids) as land
        where land.geom is not null
    ), in_register as (
        -- The price register draws the parcels that have been sold.
        select array_agg(asked.id order by asked.id), st_multi(st_union(o.geom)),
               round(sum(metraz._parcel_m2(o.area, o.area_unit, st_area(o.geom)))::numeric, 1)::float8, 'rcn'
        from (select distinct upper(id) as id from metraz._parcel_ids_in(query) as id) as asked
        left join lateral (select * from metraz.source_objects where cadastral_id = asked.id and kind = 'parcel'
                           order by geom is null, id desc limit 1) as o on true
        where not exists (select from in_cadastre)
        having bool_and(o.id is not null)
    )
    select ids, geom, area_m2, source,
           (select s.id from metraz._sales as s where s.id = any (metraz._own_plot_sales(found.geom)) order by s.day desc, s.id limit 1)
    from (select * from in_cadastre union all select * from in_register) as found;
end $$;

comment on function metraz.find_plots is
'The land that a name may mean: whole ids of parcels, their numbers with their district, or an address. With several rows, it is '
'for you to choose. area_source is cadastre or rcn. sale_id is its latest sale in plot_sales, and NULL if it has none.';

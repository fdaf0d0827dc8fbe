-- Addresses, streets and parcels, and the plots that houses stand on.

create or replace view metraz._addresses as
select id, source_id, dataset_id, county, commune, town, street, house_number, postcode, geom
from metraz.source_addresses where is_current and retired_on is null;

create or replace view metraz._parcels as
select id, key, source_id as parcel_id, dataset_id, county, commune, district, stated_area, geom,
       round(metraz._parcel_m2(stated_area, null, st_area(geom))::numeric)::float8 as area_m2
from metraz.source_parcels where is_current and retired_on is null;

-- Those that hold a point, or over a fifth of an outline. A wall that oversteps the boundary adds no parcel.
create or replace function metraz._parcels_under(shape geometry) returns text[]
stable strict parallel safe set enable_seqscan = off
return (select array_agg(distinct parcel_id order by parcel_id) from metraz._parcels
        where geom && shape and case when st_covers(geom, shape) then true
                                     else metraz._shared_m2(geom, shape) > st_area(shape) / 5 end);

-- One row, which is NULL if none of the parcels is loaded.
create or replace function metraz._land(parcel_ids text[])
returns table (geom geometry, area_m2 float8, district text, county text)
stable parallel safe rows 1
begin atomic
    select st_multi(st_union(p.geom)), sum(p.area_m2), string_agg(distinct p.district, ', '), min(p.county)
    from unnest(parcel_ids) as asked (id), lateral (select * from metraz._parcels where key = lower(asked.id) offset 0) as p;
end;

-- The buildings that lie mostly on some land and may be homes. Those of a known kind rule out those of none.
create or replace function metraz._homes_on(land geometry) returns setof bigint
stable parallel safe rows 1 set enable_seqscan = off
begin atomic
    select id from metraz.derived_buildings
    where geom && land and metraz._may_be_a_home(kind, covered_area_m2) and metraz._shared_m2(geom, land) > 0.3 * covered_area_m2
    order by kind is null fetch first 1 rows with ties;
end;

-- A corner house has two. NULL if no address is clearly the building's.
create or replace function metraz._addresses_of(building_id bigint)
returns table (address text, town text, street text)
stable parallel safe rows 1
begin atomic
    select string_agg(distinct address, ' / '), min(town), (array_agg(street order by address))[1]
    from (select metraz._address(a.town, a.street, a.house_number) as address, a.town, a.street
          from metraz.derived_address_links as link,
               lateral (select * from metraz._addresses where id = link.address_id offset 0) as a
          where link.building_id = _addresses_of.building_id and link.is_clear order by 1 limit 4) as own;
end;

create or replace view metraz.addresses as
select a.id, a.town, a.street, a.house_number, a.geom, a.postcode, a.commune, nullif(a.county, '') as county, a.source_id,
       (select building_id from metraz.derived_address_links where address_id = a.id and is_clear) as building_id,
       (select coalesce((metraz._parcels_under(st_pointonsurface(b.geom)))[1], p.source_id)
        from metraz.derived_address_links as link
        left join metraz.derived_buildings as b on b.id = link.building_id
        left join metraz.source_parcels as p on p.id = link.parcel_id
        where link.address_id = a.id and link.is_clear) as parcel_id,
       (select bool_and(is_clear) from metraz.derived_address_links where address_id = a.id) as is_clear
from metraz._addresses as a;

comment on view metraz.addresses is
'One row for each address point of PRG. street is NULL in a village that has none. building_id is its building in buildings, '
'and parcel_id that building''s parcel, which need not be the one under the point. Both are NULL if is_clear is false, and '
'building_id also where nothing is built. find_houses() lists what an unclear address may be.';

create or replace view metraz.streets as
select id, name, geom, nullif(county, '') as county
from metraz.source_streets where is_current and retired_on is null;

comment on view metraz.streets is
'One row for each street of PRG, as its centre line, and for each square, as its edge. county is NULL if its file did not say.';

create or replace view metraz.parcels as
select id, parcel_id, area_m2, geom, substring(parcel_id from '[^.]*$') as number, district, commune, county,
       case when metraz._parcel_m2(stated_area, null, st_area(geom)) = st_area(geom) then 'outline' else 'cadastre' end as area_source
from metraz._parcels;

comment on view metraz.parcels is
'One row for each cadastral parcel. area_m2 is the recorded area if '
'that is within a quarter of the outline''s, and otherwise the outline''s. district and commune are NULL where the source '
'did not name them.';

-- Whether a building, an address or a sale lies within a kilometre.
create or replace function metraz._is_among_loaded(point geometry) returns boolean
stable parallel safe set enable_seqscan = off
return exists (select from metraz._statements where geom && st_expand(point, 1000))
    or exists (select from metraz.source_objects
               where geom && st_expand(point, 1000) and kind = 'building' and use = 'residential' and geom is not null);

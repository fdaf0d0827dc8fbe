-- Places the rows of a user's tables that give an address or cadastral ids in place of coordinates.
-- Each gets a point, or else a plot on which link_sales.sql then seeks the house.

-- A row may name its place in several ways. The price register's outline stands in for an id, or a block's address,
-- that no other source knows.
create temp table row_sites on commit drop as
select t.key, told.turn, sites.*, told.name ~* '_(BUD|LOK)$' or told.name !~ '_' as names_building,
       case when sites.count = 0 then coalesce(
           metraz._registered_outline(coalesce(metraz._building_of_flat(upper(told.name)), upper(told.name))),
           metraz._block_addressed(told.name)) end as registered
from next_transactions as t,
string_to_table(t.written_place, ' | ') with ordinality as told (name, turn),
lateral (select count(distinct site), min(address_id) as address_id, (array_agg(geom))[1] as geom,
                min(parcel_ids) filter (where is_clear or address_id is null) as parcel_ids,
                case when count(distinct building_id) = 1 and count(building_id) = count(*) then min(building_id) end as building_id
         from metraz._sites_named(told.name)) as sites
where t.written_place is not null;
analyze row_sites;

-- The way that tells most gives the house. The address and the parcels come from whichever way names them.
create temp table row_places on commit drop as
select distinct on (key) key, building_id, geom, names_building, registered,
       case when min(building_id) over each_row <> max(building_id) over each_row then 'ambiguous_place'
            when building_id is null and count > 1 then 'ambiguous_place'
            when count = 0 and registered is null then 'unplaced' end as why_no_sale,
       min(address_id) filter (where count = 1 or building_id is not null) over each_row as address_id,
       coalesce(min(parcel_ids) filter (where count = 1 and address_id is null) over each_row, parcel_ids) as parcel_ids
from row_sites
window each_row as (partition by key)
order by key, building_id is null, count <> 1, registered is null, count = 0, turn;
analyze row_places;

create temp table placed_rows on commit drop as
select s.key, s.why_no_sale, s.building_id, s.parcel_ids,
       coalesce((select st_pointonsurface(geom) from metraz.derived_buildings where id = s.building_id),
                case when s.parcel_ids is null then s.geom end,
                case when names_building then st_pointonsurface(registered) end) as point,
       coalesce(land.geom, case when not names_building then registered end) as plot,
       coalesce(a.town, own.town) as town, coalesce(a.street, own.street) as street, a.house_number
from row_places as s
cross join lateral metraz._land(s.parcel_ids) as land
cross join lateral metraz._addresses_of(s.building_id) as own
left join lateral (select * from metraz._addresses where id = s.address_id offset 0) as a on true;
analyze placed_rows;

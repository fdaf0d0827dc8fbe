-- Places the rows of a user's tables that give an address or cadastral ids in place of coordinates.
-- Each gets a point, or else a plot on which link_sales.sql then seeks the house.

create temp table row_sites on commit drop as
select t.key, t.written_place, sites.*
from next_transactions as t,
lateral (select count(distinct site), min(address_id) as address_id, (array_agg(geom))[1] as geom,
                min(parcel_ids) filter (where is_clear or address_id is null) as parcel_ids,
                case when count(distinct building_id) = 1 and count(building_id) = count(*) then min(building_id) end as building_id
         from metraz._sites_named(t.written_place)) as sites
where t.written_place is not null;
analyze row_sites;

-- The price register's outline stands in for an id that no other source knows.
create temp table placed_rows on commit drop as
select s.key, s.building_id, s.parcel_ids, land.area_m2 as plot_area_m2,
       case when s.count > 1 and s.building_id is null then 'ambiguous_place'
            when s.count = 0 and registered.geom is null then 'unplaced' end as why_no_sale,
       case when s.parcel_ids is null then coalesce(
           (select st_pointonsurface(geom) from metraz.derived_buildings where id = s.building_id), s.geom,
           case when registered.is_building then st_pointonsurface(registered.geom) end) end as point,
       coalesce(land.geom, case when not registered.is_building then registered.geom end) as plot,
       coalesce(a.town, own.town) as town, coalesce(a.street, own.street) as street, a.house_number
from row_sites as s
cross join lateral (select case when s.count = 0 then metraz._registered_outline(upper(s.written_place)) end as geom,
                           s.written_place ~* '_(BUD|LOK)$' as is_building offset 0) as registered
cross join lateral metraz._land(s.parcel_ids) as land
cross join lateral metraz._addresses_of(s.building_id) as own
left join lateral (select * from metraz._addresses where id = s.address_id offset 0) as a on true;
analyze placed_rows;

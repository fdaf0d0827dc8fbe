-- Places the rows of a user's tables that give an address or cadastral ids in place of coordinates.
-- The price register's outlines stand in for an id that no other source knows.

create temp table placed_rows on commit drop as
select t.key,
       case when sites.count > 1 and sites.building_id is null then 'ambiguous_place'
            when sites.count = 0 and registered is null then 'unplaced' end as why_no_sale,
       sites.building_id, sites.parcel_ids,
       case when sites.parcel_ids is null and t.written_place !~ '_\d\.[^_]*(AR_[^_]*)?$'
            then coalesce((select st_pointonsurface(geom) from metraz.derived_buildings where id = sites.building_id),
                          sites.geom, st_pointonsurface(registered)) end as point,
       coalesce(land.geom, case when t.written_place !~* '_(BUD|LOK)$' then registered end) as plot, land.area_m2 as plot_area_m2,
       coalesce(a.town, own.town) as town, coalesce(a.street, own.street) as street, a.house_number
from next_transactions as t
cross join lateral (
    select count(distinct site), min(address_id) as address_id, min(geom) as geom,
           min(parcel_ids) filter (where is_clear or address_id is null) as parcel_ids,
           case when count(distinct building_id) = 1 and count(building_id) = count(*) then min(building_id) end as building_id
    from metraz._sites_named(t.written_place)) as sites
cross join lateral (select case when sites.count = 0 then metraz._registered_outline(upper(t.written_place)) end as registered offset 0) as fallback
cross join lateral metraz._land(sites.parcel_ids) as land
cross join lateral metraz._addresses_of(sites.building_id) as own
left join lateral (select * from metraz._addresses where id = sites.address_id offset 0) as a on true
where t.written_place is not null;
analyze placed_rows;

-- Picks out the properties that may be one whole house, and measures their land and what was sold with them.

create temp table judged_properties on commit drop as
select p.*,
       -- One deed is sometimes entered as several transactions, each with the deed's total.
       coalesce(t.deed_number || ' ' || t.sold_on || ' ' || trim_scale(t.price), t.key) as deed,
       case
           when p.kind = 'premises' or p.flats > 0 then 'premises'
           when p.kind = 'bare_land' then 'bare_land'
           when p.missing_kinds && '{property, building, premises}' then 'missing_parts'
           when p.kind is null or p.kind not in ('built_up_land', 'building') then 'unknown_kind'
           when p.houses = 0 then 'no_house'
           when p.houses > 1 then 'several_houses'
           when metraz._share_is_whole(p.share) is false then 'share'
           else placed.why_no_sale
       end as why_no_sale
from deed_properties as p join next_transactions as t using (key) left join placed_rows as placed using (key);
analyze judged_properties;

-- A flat is often sold with the land under its block as a second property.
update judged_properties as p set why_no_sale = 'premises'
where p.why_no_sale is null and exists (
    select from deed_objects as o join deed_properties as flat on flat.id = o.property_id
    where o.key = p.key and flat.id <> p.id and (flat.kind = 'premises' or o.kind = 'premises')
      and (o.cadastral_id = p.cadastral_id or starts_with(o.cadastral_id, p.cadastral_id || '.')));

create temp table house_deeds on commit drop as
select p.*, coalesce(p.cadastral_id, (select md5(geom::bytea) from metraz.source_objects where id = p.house_id)) as house
from judged_properties as p where deed in (select deed from judged_properties where why_no_sale is null);
analyze house_deeds;

create temp table house_objects on commit drop as
select distinct on (held.property_id, o.kind, coalesce(o.cadastral_id, o.id::text))
       held.property_id, o.id, o.kind, o.use, o.cadastral_id, o.area, o.area_unit, o.town, o.street, o.house_number,
       coalesce(o.geom, case when p.why_no_sale is null then metraz._registered_outline(o.cadastral_id) end) as geom
from house_deeds as p join deed_objects as held on held.property_id = p.id join metraz.source_objects as o on o.id = held.id
order by held.property_id, o.kind, coalesce(o.cadastral_id, o.id::text), o.id = p.house_id desc, o.id;
analyze house_objects;

create temp table lands on commit drop as
select p.id, coalesce(o.parcels, 0) as parcels, o.parcel_ids, o.extent_m, o.is_road, o.doubtful_area,
       coalesce(o.other_buildings, 0) as other_buildings, coalesce(o.other_buildings_m2, 0) as other_buildings_m2,
       case when 'parcel' <> all (p.missing_kinds) then case
           when coalesce(o.parcels, 0) = 0 then metraz._parcel_m2(p.land_area, null, null)
           when not o.unmeasured_parcel then o.area_m2
       end end as area_m2,
       metraz._outline(case when cardinality(o.plots) = 1 then o.plots[1] else st_union(o.plots) end) as plot, o.place
from house_deeds as p
left join (
    select property_id, count(*) filter (where kind = 'parcel') as parcels,
           array_agg(cadastral_id order by cadastral_id) filter (where kind = 'parcel' and cadastral_id is not null) as parcel_ids,
           count(*) filter (where kind = 'building' and use is distinct from 'residential') as other_buildings,
           sum(st_area(geom)) filter (where kind = 'building' and use is distinct from 'residential') as other_buildings_m2,
           sum(parcel_m2) as area_m2, st_length(st_boundingdiagonal(st_collect(geom))) as extent_m,
           bool_and(use = 'transport') filter (where kind = 'parcel') as is_road,
           bool_or(kind = 'parcel' and parcel_m2 is null) as unmeasured_parcel,
           bool_or(kind = 'parcel' and metraz._is_doubtful_parcel_area(area, area_unit, parcel_m2, geom is not null)) as doubtful_area,
           array_agg(geom order by geom) filter (where kind = 'parcel' and st_dimension(geom) = 2) as plots,
           (array_agg(geom order by st_area(geom) desc, geom) filter (where kind = 'parcel' and geom is not null))[1] as place
    from (select *, case when kind = 'parcel' then metraz._parcel_m2(area, area_unit, st_area(geom)) end as parcel_m2
          from house_objects) as measured
    group by property_id
) as o on o.property_id = p.id;
analyze lands;

-- The deed's other properties. Another transaction of the same house is a copy, and sells nothing more.
create temp table sold_with on commit drop as
select house.id as house_id, other.id, other.price, metraz._share(other.share) as share,
       other.houses = 0 and other.flats = 0 and other.kind in ('bare_land', 'built_up_land') and other.missing_kinds = '{}' as is_land
from house_deeds as house join house_deeds as other using (deed)
where house.why_no_sale is null and other.id <> house.id
  and (other.key = house.key or not exists (
      select from house_deeds as copy where (copy.key, copy.house) = (other.key, house.house)));
analyze sold_with;

-- A table of its own, since the planner would expect one row of this join and loop over the rest.
create temp table the_houses on commit drop as
select o.* from house_deeds as p join house_objects as o on (o.property_id, o.id) = (p.id, p.house_id);
analyze the_houses;

create temp table sold_houses on commit drop as
select p.id, p.key, p.identity, t.source_id, t.dataset_id, t.origin, t.sold_on, t.loaded_on, t.market, p.property_right,
       case when t.origin = 'table' then coalesce(t.kind, 'open_market') else t.kind end as transaction_kind,
       p.share, p.price as own_price, p.vat as own_vat, t.price as total, t.vat as total_vat,
       house.cadastral_id, house.area as written_area_m2,
       case when st_dimension(house.geom) = 2 then house.geom end as footprint,
       coalesce(case when st_dimension(house.geom) = 0 then house.geom end, placed.point) as point,
       placed.key is not null as is_placed_by_name, placed.building_id as named_building_id,
       coalesce(metraz._county_in(house.cadastral_id), t.county) as county,
       -- The flat table of buildings does not show the bare land sold with a house. That of parcels does, but
       -- merges two properties whose figures are alike, which distant parcels give away.
       t.origin <> 'flat' or (land.parcels > 0 and coalesce(land.extent_m, 0) < 1000) as sees_whole_deed,
       land.area_m2 as plot_area_m2, coalesce(land.plot, placed.plot) as plot,
       coalesce(land.parcel_ids, placed.parcel_ids) as parcel_ids, land.doubtful_area, land.other_buildings,
       land.other_buildings_m2, st_pointonsurface(coalesce(land.place, placed.plot)) as place, beside.plot as other_land,
       coalesce(placed.town, address.town) as town, coalesce(placed.street, address.street) as street,
       coalesce(placed.house_number, address.house_number) as house_number
from house_deeds as p
join next_transactions as t using (key)
left join placed_rows as placed using (key)
join lands as land on land.id = p.id
join the_houses as house on house.property_id = p.id
left join (select house_id as id, st_union(plot) as plot from sold_with join lands using (id) where is_land group by 1) as beside
       on beside.id = p.id
left join (
    select distinct on (property_id) property_id, town, street, house_number
    from house_objects where coalesce(town, street) is not null
    order by property_id, (kind, use) is not distinct from ('building', 'residential') desc, house_number is null, town, street,
             house_number
) as address on address.property_id = p.id
where p.why_no_sale is null;
analyze sold_houses;

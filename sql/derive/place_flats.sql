-- Finds each flat's building. All flats of one building get one point in it, which is how a search knows them for neighbours.

-- A property lists every building on its land. The flat's is the one whose id starts its own, or else the only residential one.
create temp table flat_places on commit drop as
select distinct on (f.id) f.id, named.building_name, case when st_dimension(b.geom) = 2 then b.geom end as outline,
       coalesce(st_pointonsurface(f.geom), placed.point, st_pointonsurface(placed.plot)) as point,
       placed.building_id as named_building_id,
       coalesce(placed.town, f.town, b.town) as town, coalesce(placed.street, f.street, b.street) as street,
       coalesce(placed.house_number, f.house_number, b.house_number) as house_number
from priced_flats as f
cross join metraz._building_of_flat(f.cadastral_id) as named (building_name)
left join placed_rows as placed using (key)
left join deed_objects as held on (held.property_id, held.cadastral_id) = (f.property_id, named.building_name)
left join metraz.source_objects as b on b.id = coalesce(held.id, case when f.houses = 1 then f.house_id end)
where f.why_no_sale is null
order by f.id, b.geom is null, b.id;

-- What follows is worked out once for a building, not for each of its flats.
create temp table flat_sites on commit drop as
select array_agg(id) as flat_ids, building_name, outline, point, named_building_id, town, street, house_number,
       outline is null and point is null as has_no_geometry
from flat_places group by building_name, outline, point, named_building_id, town, street, house_number;
analyze flat_sites;

create temp table placed_sites on commit drop as
select site.flat_ids, site.town, site.street, site.house_number, b.id as building_id, b.storeys, b.height_m, b.height_source,
       b.county as building_county, case when has_no_geometry then coalesce(building_name, '') when site.outline is null then building_name end as placed_by,
       addressed.geom is not null as is_placed_by_address, spot.geom,
       case when exists (select from metraz.fabric_types) then metraz.fabric_type_at(spot.geom) end as fabric_type
from flat_sites as site
cross join lateral (
    select case when st_dwithin(outline, point, 5) is not false then outline end as outline
    from (select coalesce(site.outline, metraz._registered_outline(building_name)) as outline offset 0) as known offset 0) as drawn
cross join lateral (
    select coalesce(named_building_id, case when exists (select from metraz.derived_buildings) then coalesce(
               case when building_name is not null then metraz._building_named(building_name, drawn.outline) end,
               metraz._building_at(coalesce(point, st_pointonsurface(drawn.outline)))) end) as id offset 0) as linked
left join lateral (
    select min(named.building_id) as building_id, (array_agg(named.geom))[1] as geom
    from metraz._sites_named(metraz._address(site.town, site.street, site.house_number)) as named
    where has_no_geometry and drawn.outline is null and linked.id is null and site.house_number is not null
      and exists (select from metraz.source_addresses) and named.address_id is not null
    having count(*) = 1
) as addressed on true
left join metraz.derived_buildings as b on b.id = coalesce(linked.id, addressed.building_id)
cross join lateral (select coalesce(st_pointonsurface(coalesce(b.geom, drawn.outline)), point, addressed.geom) as geom offset 0) as spot;

create temp table next_flats on commit drop as
select f.key, f.identity, f.id, f.source_id, f.dataset_id, f.origin, f.cadastral_id, f.sold_on, f.price, f.transaction_kind,
       f.market, f.property_right, f.rooms, f.floor, f.ancillary_area_m2, f.other_columns, area.m2 as area_m2,
       coalesce(f.vat, assumed.vat) as vat, coalesce(lower(f.flat_number), metraz._flat_number(f.cadastral_id, f.written_place)) as flat_number,
       coalesce(metraz._county_in(f.cadastral_id), nullif(f.county, ''), site.building_county, '') as county,
       site.town, site.street, site.house_number, site.building_id, site.storeys, site.height_m, site.height_source,
       site.placed_by, site.geom, site.fabric_type, metraz._block_id(site.geom, f.market = 'primary') as block_id,
       metraz._flags(
           metraz._date_flag(f.sold_on, f.loaded_on), metraz._price_flag(f.price),
           case when f.written_area_m2 = 0 then 'zero_area' when f.written_area_m2 > 0 and area.m2 is null then 'impossible_area' end,
           case when f.share is null then 'share_unstated' end,
           case when f.with_extras then 'with_extras' end,
           case when f.with_land then 'with_minor_land' end,
           case when f.is_unchecked_total then 'deed_total' end,
           case when assumed.vat is not null then 'vat_assumed' end,
           case when site.is_placed_by_address then 'placed_by_address' end) as flags
from (select unnest(flat_ids) as id, town, street, house_number, building_id, storeys, height_m, height_source, building_county,
             placed_by, is_placed_by_address, geom, fabric_type from placed_sites) as site
join priced_flats as f using (id),
lateral (select case when f.written_area_m2 between 8 and 600 then f.written_area_m2 end as m2) as area,
lateral (select case when f.vat is null and metraz._is_from_developer(f.market, f.seller)
                     then metraz._statutory_vat(f.price, area.m2) end as vat) as assumed;
analyze next_flats;

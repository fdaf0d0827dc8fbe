-- Picks out the sales of one whole house, and finds each one's building.

analyze stale_transactions;

create temp table sold_houses on commit drop as
select p.id, t.id as transaction_id, t.source_id, t.origin, t.sold_on, t.loaded_on, t.kind as transaction_kind,
       t.market, p.property_right, p.share, p.price as own_price, p.vat as own_vat, t.price as total, t.vat as total_vat,
       house.cadastral_id, house.area as written_area_m2, house.geom,
       case when st_dimension(house.geom) = 2 then house.geom end as footprint,
       coalesce(substring(house.cadastral_id from '^(\d{4})\d\d_\d\.'), t.county) as county,
       -- One deed is sometimes entered as several transactions, each with the deed's total.
       t.property_count > 1 or twin.sells_others as shares_deed, twin.is_earlier_copy as is_duplicate,
       -- The flat table of buildings does not show the bare land sold with a house. That of parcels does, but
       -- merges two properties whose figures are alike, which distant parcels give away.
       t.origin <> 'flat' or (parts.parcels > 0 and coalesce(parts.extent_m, 0) < 1000) as sees_whole_deed,
       parts.other_buildings_m2, parts.place, parts.doubtful_plot,
       case when 'parcel' <> all (p.missing_kinds) then case
           when parts.parcels = 0 then metraz._parcel_m2(p.land_area, null, null)
           when not parts.unmeasured_parcel then parts.plot_area_m2
       end end as plot_area_m2,
       address.town, address.street, address.house_number
from metraz.source_transactions as t
join metraz.source_properties as p on p.transaction_id = t.id
cross join lateral (
    select count(*) filter (where kind = 'building' and use = 'residential') as houses,
           min(id) filter (where kind = 'building' and use = 'residential') as house_id,
           count(*) filter (where kind = 'premises') as flats,
           count(*) filter (where kind = 'parcel') as parcels,
           coalesce(sum(st_area(geom)) filter (where kind = 'building' and use is distinct from 'residential'), 0)
               as other_buildings_m2,
           sum(parcel_m2) as plot_area_m2, st_length(st_boundingdiagonal(st_collect(geom))) as extent_m,
           bool_or(kind = 'parcel' and parcel_m2 is null) as unmeasured_parcel,
           bool_or(kind = 'parcel' and area > 0 and (parcel_m2 in (area, area * 1e4)
                   and (geom is not null or area_unit = 'm2' or parcel_m2 <> area)) is not true) as doubtful_plot,
           (array_agg(st_pointonsurface(geom) order by st_area(geom) desc, geom)
               filter (where kind = 'parcel' and geom is not null))[1] as place
    from (select distinct on (kind, coalesce(cadastral_id, id::text)) *,
                 case when kind = 'parcel' then metraz._parcel_m2(area, area_unit, st_area(geom)) end as parcel_m2
          from metraz.source_objects where property_id = p.id) as each_once
) as parts
join metraz.source_objects as house on house.id = parts.house_id
left join lateral (
    select town, street, house_number from metraz.source_objects
    where property_id = p.id and coalesce(town, street) is not null
    order by id = house.id desc, house_number is null, town, street, house_number limit 1
) as address on true
cross join lateral (
    select coalesce(bool_or(not holds_house), false) as sells_others, bool_or(holds_house and key < t.key) as is_earlier_copy
    from (select other.key, exists (
              select from metraz.source_properties as op join metraz.source_objects as oo on oo.property_id = op.id
              where op.transaction_id = other.id and oo.cadastral_id = house.cadastral_id) as holds_house
          from metraz.source_transactions as other
          where (other.deed_number, other.sold_on, other.price) = (t.deed_number, t.sold_on, t.price) and other.id <> t.id
         ) as same_deed
) as twin
where t.id in (select id from stale_transactions)
  and p.kind in ('built_up_land', 'building') and metraz._share_is_whole(p.share) is not false
  and parts.houses = 1 and parts.flats = 0 and 'building' <> all (p.missing_kinds) and 'premises' <> all (p.missing_kinds)
  -- A flat is often sold with the land under its block as a second property.
  and not exists (
      select from metraz.source_properties as flat join metraz.source_objects as o on o.property_id = flat.id
      where flat.transaction_id = t.id and flat.id <> p.id and (flat.kind = 'premises' or o.kind = 'premises')
        and (o.cadastral_id = house.cadastral_id or starts_with(o.cadastral_id, house.cadastral_id || '.')));
analyze sold_houses;

create temp table next_sales on commit drop as
select s.*, b.id as building_id, coalesce(b.geom, s.footprint) as outline, b.county as building_county,
       coalesce(b.covered_area_m2, round(st_area(s.footprint)::numeric, 2)::float8) as covered_m2,
       coalesce(c.storeys, b.storeys) as storeys, coalesce(c.height_m, b.height_m) as height_m,
       case when c.height_m is null then b.height_source else 'given' end as height_source,
       b.height_reach_m, b.roof_type, case when coalesce(c.storeys, c.height_m) is null then b.lod2_area_m2 end as lod2_area_m2,
       coalesce(c.usable_area_m2, b.stated_area_m2) as surveyed_area_m2,
       b.id is null and s.footprint is not null and exists (
           select from metraz.derived_buildings as standing
           where standing.geom && s.footprint and metraz._same_place(standing.geom, s.footprint)) as was_rebuilt,
       case
           when s.own_price >= s.total and s.total > 0 and s.shares_deed then null
           -- Beyond what VAT explains, one of the two is mistyped.
           when s.own_price > 1.25 * s.total and s.total > 0 then null
           when s.own_price > 0 then s.own_price
           when not s.shares_deed and s.sees_whole_deed then s.total
       end as price
from sold_houses as s
cross join lateral (select coalesce(
    -- Cadastral ids and BDOT10k's buildings are many to many, so the size must agree as well.
    (select id from (
         select b.id, b.key, b.geom, b.covered_area_m2, count(*) over () as rivals
         from metraz.source_footprints as f,
         lateral (select * from metraz.derived_buildings as b where b.key = f.key and b.footprint_id = f.id
                  union all
                  select * from metraz.derived_buildings as b
                  where not f.is_bdot10k and b.geom && f.geom and b.own_footprint_id = f.id) as b
         where f.cadastral_ids @> array[s.cadastral_id]
           and coalesce(b.covered_area_m2 / st_area(s.footprint) between 0.75 and 1 / 0.75, cardinality(f.cadastral_ids) = 1)
     ) as named
     order by case when rivals > 1 then metraz._likeness(geom, s.footprint) end desc nulls last, covered_area_m2 desc, key limit 1),
    (select b.id from metraz.derived_buildings as b
     where b.geom && s.geom and case when s.footprint is null then st_intersects(b.geom, s.geom)
                                     else metraz._same_outline(b.geom, s.footprint, false) end
     order by metraz._likeness(b.geom, s.footprint) desc nulls last, b.covered_area_m2 desc, b.key limit 1)
) as id offset 0) as link
left join metraz.derived_buildings as b on b.id = link.id
left join lateral (
    select * from metraz._corrections(b.key, s.cadastral_id, s.footprint) where exists (select from metraz.corrections) limit 1
) as c on true
where s.origin = 'table' or (
    coalesce(coalesce(st_area(s.footprint), b.covered_area_m2) between 25 and 500, s.written_area_m2 between 25 and 500)
    and (b.kind = 'apartment_block' or b.storeys > 5 or (b.height_m > 20 and b.height_source <> 'inferred')) is not true);

analyze next_sales;

insert into to_estimate
select id, covered_m2, st_perimeter(outline), height_m, height_source, storeys, roof_type, lod2_area_m2,
       case when building_id is null then 'register footprint' else 'footprint' end, height_reach_m
from next_sales;

-- Replaces the stale transactions, each with the chief thing that it sold, and its reason if it gave no sale.

insert into recounted_counties
select county from stale_keys join metraz.derived_transactions using (key) union select county from next_transactions;

delete from metraz.derived_transactions
where key = any (array(select key from stale_keys except select key from next_transactions));

-- Of its properties' reasons, a transaction gives the one that says most of it.
create temp table verdicts on commit drop as
select p.key, count(*) as property_count,
       (array_agg(verdict.why order by array_position(
           '{unplaced, ambiguous_place, premises, apartment_block, not_a_house_size, size_unknown, several_houses, same_deed,
             share, missing_parts, no_house, unknown_kind, bare_land}', verdict.why)))[1] as why_no_sale,
       case
           when bool_or(flat.property_id is not null) then 'flat'
           when bool_or(p.flats > 0) then 'other_premises'
           when bool_or(p.kind = 'premises') then null
           when bool_or(p.houses = 1 and p.kind <> 'bare_land' and house.why_no_sale is null) then 'house'
           when bool_or(p.kind in ('built_up_land', 'building')) then 'other_building'
           when bool_or(p.kind = 'bare_land') then 'land'
       end as property_kind,
       st_expand(st_setsrid(st_extent(st_collect(array[house.footprint, house.point, house.plot, house.other_land]))::geometry,
                            metraz.srid()), 15) as reach
from judged_properties as p
left join linked_houses as house using (id)
left join bare_lands as land using (id)
left join (select property_id, min(why_no_sale) as why_no_sale from priced_flats group by property_id) as flat on flat.property_id = p.id,
lateral (select coalesce(flat.why_no_sale, land.why_no_sale, case when p.kind = 'premises' and p.flats = 0 then 'missing_parts' end,
                         p.why_no_sale, house.why_no_sale) as why) as verdict
group by p.key;
analyze verdicts;

create temp table chief_sales on commit drop as
select distinct on (transaction_key) transaction_key as key, kind, geom, town, street, house_number
from metraz.derived_sales where transaction_key = any (array(table stale_keys))
order by transaction_key, array_position('{house, flat, plot}', kind), price desc nulls last, cadastral_id, geom;
analyze chief_sales;

-- For those with no sale: premises before a home, a home before another building, and a building before a parcel.
create temp table chief_objects on commit drop as
select held.key, st_pointonsurface(metraz._first(array_agg(o.geom order by turn, o.cadastral_id, o.geom))) as geom,
       (array_agg(array[o.town, o.street, o.house_number]
                  order by coalesce(o.town, o.street) is null, turn, o.town, o.street, o.house_number))[1:1] as address
from deed_objects as held join metraz.source_objects as o using (id),
     lateral (select case when o.kind = 'premises' then 1 when o.use = 'residential' then 2 when o.kind = 'building' then 3 else 4 end
              as turn) as chosen
where not exists (select from chief_sales as s where s.key = held.key)
group by held.key;
analyze chief_objects;

insert into metraz.derived_transactions (
    key, source_id, dataset_id, is_own, county, version, sold_on, deed_number, kind, market, seller, buyer, price, vat,
    written_place, other_columns, property_count, flags, why_no_sale, reach, property_kind, geom, town, street, house_number)
select t.key, source_id, dataset_id, origin = 'table', county, version, sold_on, deed_number, t.kind, market, seller, buyer,
       price, metraz._vat(price, vat), written_place, other_columns, coalesce(v.property_count, 0),
       metraz._flags(metraz._date_flag(sold_on, loaded_on), metraz._price_flag(price),
                     case when fidelity = 1 then 'missing_parts' end),
       case when s.key is null then coalesce(v.why_no_sale, 'missing_parts') end, v.reach, coalesce(s.kind, v.property_kind),
       coalesce(s.geom, o.geom, placed.point), coalesce(s.town, o.address[1][1]), coalesce(s.street, o.address[1][2]),
       coalesce(s.house_number, o.address[1][3])
from next_transactions as t
left join verdicts as v using (key)
left join chief_sales as s using (key)
left join chief_objects as o using (key)
left join placed_rows as placed using (key)
order by t.id
on conflict (key) do update
set (source_id, dataset_id, county, version, sold_on, deed_number, kind, market, seller, buyer, price, vat, property_count,
     flags, why_no_sale, reach, written_place, other_columns, property_kind, geom, town, street, house_number)
  = (excluded.source_id, excluded.dataset_id, excluded.county, excluded.version, excluded.sold_on, excluded.deed_number,
     excluded.kind, excluded.market, excluded.seller, excluded.buyer, excluded.price, excluded.vat,
     excluded.property_count, excluded.flags, excluded.why_no_sale, excluded.reach, excluded.written_place,
     excluded.other_columns, excluded.property_kind, excluded.geom, excluded.town, excluded.street, excluded.house_number);

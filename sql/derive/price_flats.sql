-- Picks out the flats, and what was paid for each.
-- A flat's price is its own. Failing that, it is what is left of its property's or its deed's after the other things'
-- prices, so long as no other home in it is unpriced. Whatever else is unpriced is then in that price, and flagged.

create temp table flat_deeds on commit drop as
select p.*, nullif(t.price, 0) as total
from judged_properties as p join next_transactions as t using (key)
where deed in (select deed from judged_properties where flats > 0);
analyze flat_deeds;

create temp table sold_premises on commit drop as
select distinct on (held.property_id, coalesce(held.cadastral_id, held.id::text))
       held.property_id, o.id, o.cadastral_id, metraz._is_flat(o.use, o.area, o.rooms) as is_flat, o.area, o.price, o.rooms,
       o.floor, o.ancillary_area_m2, o.flat_number, o.town, o.street, o.house_number, o.geom
from deed_objects as held join metraz.source_objects as o using (id)
where held.kind = 'premises'
order by held.property_id, coalesce(held.cadastral_id, held.id::text), held.id;
analyze sold_premises;

-- Each premises, and each property that has none. `thing` is the same where a deed was entered twice.
create temp table deed_items on commit drop as
select p.deed, p.id as property_id, o.id as premises_id, coalesce(o.cadastral_id, o.id::text, p.identity::text) as thing,
       case
           when o.is_flat then 'home'
           when o.id is not null then 'extra'
           when p.missing_kinds && '{property, premises}' then 'home'
           when metraz._share_is_whole(p.share) is false or p.why_no_sale = 'premises' then 'land'
           when p.houses > 0 then 'home'
           else 'extra'
       end as role,
       coalesce(nullif(o.price, 0), case when p.flats <= 1 then nullif(p.price, 0) end) as stated_price,
       -- The national tables merge properties whose figures are alike. Their premises then cost more than one of them.
       case when p.flats > 1 and p.price > 0 and (p.price < p.total) is not false
             and (sum(o.price) over (partition by p.id) between p.price + 1 and p.total + 1) is not true
            then p.price end as shared_price,
       p.total
from flat_deeds as p left join sold_premises as o on o.property_id = p.id;
analyze deed_items;

-- A price is not a thing's own if it only repeats that of several, or is a token beside a total that pays for it.
create temp table priced_items on commit drop as
select item.*, own.price as own_price,
       -- For the deed's other properties, this one is priced as a whole.
       coalesce(own.price, (shared_price - coalesce(sum(own.price) over each_property, 0))
                           / nullif(count(*) filter (where own.price is null) over each_property, 0)) as price_in_deed
from deed_items as item
join (select deed, count(distinct thing) as things from deed_items group by deed) as counted using (deed),
lateral (select case
    when things = 1 then stated_price
    when role <> 'land' and metraz._price_flag(stated_price) = 'token_price' then null
    when (stated_price < coalesce(shared_price, total)) is not false then stated_price
end as price) as own
window each_property as (partition by item.property_id);
analyze priced_items;

-- What each deed holds, under the property 0, and each property with a price for several premises.
create temp table price_pools on commit drop as
select deed, pool.property_id, coalesce(sum(pool.price), 0) as own_prices,
       count(*) filter (where pool.price is null and role = 'home') as unpriced_homes,
       bool_or(pool.price is null and role = 'extra') as has_extras, bool_or(pool.price is null and role = 'land') as has_land
from (select distinct on (deed, thing) * from priced_items order by deed, thing, own_price) as item,
     lateral (values (0, price_in_deed),
                     (case when shared_price is not null then item.property_id end, own_price)) as pool (property_id, price)
where pool.property_id is not null
group by deed, pool.property_id;
analyze price_pools;

create temp table priced_flats on commit drop as
select o.id, o.property_id, p.key, p.identity, p.houses, p.house_id, p.share, p.property_right, o.cadastral_id, o.rooms,
       o.floor, o.ancillary_area_m2, o.flat_number, o.town, o.street, o.house_number, o.geom, o.area as written_area_m2,
       t.source_id, t.dataset_id, t.origin, t.county, t.sold_on, t.loaded_on, t.market, t.seller, t.written_place,
       t.other_columns, case when t.origin = 'table' then coalesce(t.kind, 'open_market') else t.kind end as transaction_kind,
       paid.price,
       metraz._vat(paid.price, coalesce(case when paid.price = p.price or metraz._is_vat_rate(p.vat) then p.vat end,
                                        case when paid.price = t.price or metraz._is_vat_rate(t.vat) then t.vat end)) as vat,
       item.own_price is null and paid.price is not null and pool.has_extras as with_extras,
       item.own_price is null and paid.price is not null and pool.has_land as with_land,
       -- The national table of premises does not show what else a deed sold. That of parcels does.
       item.own_price is null and item.shared_price is null and paid.price is not null and t.origin = 'flat'
       and seen.key is null as is_unchecked_total,
       case when metraz._share_is_whole(p.share) is false then 'share' else placed.why_no_sale end as why_no_sale
from sold_premises as o
join priced_items as item on item.premises_id = o.id
join flat_deeds as p on p.id = o.property_id
join next_transactions as t using (key)
left join placed_rows as placed using (key)
left join (select distinct key from deed_objects where kind = 'parcel') as seen using (key)
join price_pools as pool
  on (pool.deed, pool.property_id) = (item.deed, case when item.shared_price is null then 0 else item.property_id end),
lateral (select case
    when metraz._exceeds_total(item.stated_price, item.total) then null
    when item.own_price is not null then item.own_price
    when pool.unpriced_homes = 1 then nullif(greatest(coalesce(item.shared_price, item.total) - pool.own_prices, 0), 0)
end as price) as paid
where o.is_flat;
analyze priced_flats;

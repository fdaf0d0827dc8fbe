-- Puts each stale transaction together from what its sources said: next_transactions, deed_properties and deed_objects.

-- A sale with no outline borrows one from another transaction of the same building or parcel.
analyze touched_outlines;
insert into stale_transactions (key)
select t.key
from (select distinct cadastral_id from touched_outlines) as named
join metraz.source_objects as o using (cadastral_id)
join metraz.source_properties as p on p.id = o.property_id and p.kind in ('built_up_land', 'building', 'bare_land')
join metraz.source_transactions as t on t.id = p.transaction_id
where o.geom is null;

-- A flat follows its building, wherever that is drawn, and one with no geometry also its address.
insert into stale_transactions (key)
select s.transaction_key
from (select cadastral_id from touched_outlines union select unnest(cadastral_ids) from changed_buildings) as named
join metraz.derived_sales as s on s.placed_by = named.cadastral_id
union
select s.transaction_key
from (select county from touched_land where entity = 'address' union select county from changed_buildings) as changed
join metraz.derived_sales as s using (county)
where s.placed_by is not null and (s.geom is null or 'placed_by_address' = any (s.flags))
union
select s.transaction_key
from metraz._boxes_over(array(select st_expand(geom, 15) from changed_buildings
                              where exists (select from metraz.derived_blocks))) as box
join metraz.derived_blocks as block on block.geom && box
join metraz.derived_sales as s on s.block_id = block.id;

-- A row that is placed by its name may be moved by any new address, parcel or building, however far from its old place.
insert into stale_transactions (key)
select key from metraz.source_transactions
where written_place is not null and exists (
    select from touched_land union all select from changed_buildings union all select from touched_outlines);

-- A spreadsheet's transaction gives way to the same one in another format, which may have come or gone.
insert into stale_transactions (key)
select sheet.key
from (select sold_on, price from stale_transactions join metraz.source_transactions using (key)
      union
      select sold_on, price from stale_transactions join metraz.derived_transactions using (key)) as changed
join metraz.source_transactions as sheet using (sold_on, price)
where sheet.origin = 'sheet' and exists (select from metraz.source_transactions where origin = 'sheet');
analyze stale_transactions;

-- Transactions entered from one deed bear on each other's price, under their old deed and their new one.
create temp table stale_keys on commit drop as
with deeds as (
    select deed_number, sold_on from stale_transactions join metraz.source_transactions using (key)
    union
    select deed_number, sold_on from stale_transactions join metraz.derived_transactions using (key)
)
select key from stale_transactions
union
select key from deeds join metraz.derived_transactions using (deed_number, sold_on);
analyze stale_keys;

-- A spreadsheet has no lokalnyId, so its sale is known by its day, its price and what was sold.
create temp table told_better on commit drop as
with sheets as materialized (
    select id, county, sold_on, price from metraz.source_transactions where origin = 'sheet' and key in (table stale_keys)
), alike as materialized (
    select sheets.id, other.id as other_id
    from sheets join metraz.source_transactions as other using (sold_on, price)
    where other.origin in ('gml', 'flat') and other.dataset_id = any (array(
        select id from metraz.datasets where kind = 'rcn' and county in (select county from sheets)))
)
select distinct id from alike
where coalesce(metraz._cadastral_ids_sold(id, '{premises}') && metraz._cadastral_ids_sold(other_id, '{premises}'),
               metraz._cadastral_ids_sold(id, '{building, parcel}') && metraz._cadastral_ids_sold(other_id, '{building, parcel}'));
analyze told_better;

-- The first under each key is believed. If it is from the national tables, which hold a transaction's buildings and
-- parcels apart, the others fill in what it lacks.
create temp table statements on commit drop as
select *
from (select t.*, row_number() over best_first as place, first_value(t.origin) over best_first as first_origin
      from stale_keys join metraz.source_transactions as t using (key) join metraz.datasets as d on d.id = t.dataset_id
      where not exists (select from told_better where id = t.id)
      window best_first as (partition by key order by version desc nulls last, fidelity desc, d.load_id desc)) as ranked
where place = 1 or first_origin = 'flat';
analyze statements;

create temp table next_transactions on commit drop as select * from statements where place = 1;

update next_transactions as t
set (kind, market, seller, buyer, price, vat, deed_number, sold_on, county)
  = (f.kind, f.market, f.seller, f.buyer, f.price, f.vat, f.deed_number, f.sold_on, coalesce(f.county, ''))
from (select key, metraz._first(array_agg(kind order by place)) as kind, metraz._first(array_agg(market order by place)) as market,
             metraz._first(array_agg(seller order by place)) as seller, metraz._first(array_agg(buyer order by place)) as buyer,
             metraz._first(array_agg(price order by place)) as price, metraz._first(array_agg(vat order by place)) as vat,
             metraz._first(array_agg(deed_number order by place)) as deed_number,
             metraz._first(array_agg(sold_on order by place)) as sold_on,
             metraz._first(array_agg(nullif(county, '') order by place)) as county
      from statements where key in (select key from statements where place = 2) group by key) as f
where f.key = t.key;
analyze next_transactions;

create temp table stated_properties on commit drop as
select s.key, s.place, s.version, s.property_count, p.*
from statements as s join metraz.source_properties as p on p.transaction_id = s.id;
analyze stated_properties;

create temp table stated_objects on commit drop as
select p.key, p.place, o.property_id, o.id, o.kind, o.use, o.cadastral_id
from stated_properties as p join metraz.source_objects as o on o.property_id = p.id;
analyze stated_objects;

-- A lesser statement's object is kept, unless a better one has it or lists all of its kind.
create temp table lent_objects on commit drop as
select o.* from stated_objects as o
where o.place > 1
  and not exists (select from statements as s where s.key = o.key and s.place < o.place and o.kind = any (s.whole_kinds))
  and not exists (select from stated_objects as better
                  where (better.key, better.kind, coalesce(better.cadastral_id, '')) = (o.key, o.kind, coalesce(o.cadastral_id, ''))
                    and better.place < o.place);
analyze lent_objects;

-- It goes to the best property that is its own: by its figures, by a shared object, or as the only one of each version.
create temp table homes on commit drop as
with sharing as (
    select distinct mine.property_id as lender_id, theirs.property_id as home_id
    from stated_objects as mine join stated_objects as theirs using (key, kind, cadastral_id)
    where mine.place > 1 and theirs.place = 1
)
select distinct on (lender.id) lender.id as lender_id, home.id as home_id
from stated_properties as lender
join stated_properties as home using (key)
left join sharing on (sharing.lender_id, sharing.home_id) = (lender.id, home.id)
where lender.id in (select property_id from lent_objects)
  and (home.identity = lender.identity or sharing.home_id is not null
       or (home.place, home.property_count, lender.property_count) = (1, 1, 1) and home.version is distinct from lender.version)
order by lender.id, home.place, home.identity = lender.identity desc, home.identity;

create temp table deed_objects on commit drop as
select key, property_id, id, kind, use, cadastral_id from stated_objects where place = 1
union all
select key, home_id, id, kind, use, cadastral_id from lent_objects join homes on lender_id = property_id;
analyze deed_objects;

create temp table deed_properties on commit drop as
select p.key, p.id, p.identity, p.kind, p.property_right, p.share, p.price, p.vat, p.land_area, p.missing_kinds,
       coalesce(held.houses, 0) as houses, coalesce(held.flats, 0) as flats, held.house_id, held.cadastral_id
from stated_properties as p
left join (
    select property_id, count(*) filter (where is_house) as houses, count(*) filter (where kind = 'premises') as flats,
           min(id) filter (where is_house) as house_id, min(cadastral_id) filter (where is_house) as cadastral_id
    from (select property_id, kind, cadastral_id, min(id) as id, bool_or(kind = 'building' and use = 'residential') as is_house
          from deed_objects group by property_id, kind, cadastral_id, case when cadastral_id is null then id end) as each_once
    group by property_id
) as held on held.property_id = p.id
where p.place = 1 or p.id in (select home_id from homes);
analyze deed_properties;

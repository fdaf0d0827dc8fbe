-- Stores what was added or changed, and notes what must be derived again.

insert into metraz.datasets as d (kind, name, county, centre, loaded_at)
select kind, name, county, centre, now() from read_datasets
on conflict (kind, name) do update set centre = coalesce(d.centre, excluded.centre), loaded_at = excluded.loaded_at;

create temp table accepted on commit drop as
select o.entity, o.row_no, o.key, o.stored_id, part.dataset_id, part.kind = 'bdot10k' as is_bdot10k
from outcomes as o
join (select p.*, d.id as dataset_id from read_parts as p join metraz.datasets as d using (kind, name) offset 0) as part
  on (part.file_no, part.entity, coalesce(part.county, '')) = (o.file_no, o.entity, coalesce(o.county, ''))
where o.outcome in ('added', 'changed');
analyze accepted;

insert into touched (key, geom, is_footprint)
select c.key, c.geom, entity = 'footprint' from accepted join candidates as c using (entity, row_no) where entity <> 'transaction'
union all
select f.key, f.geom, true from accepted as a join metraz.source_footprints as f on f.id = a.stored_id
where a.entity = 'footprint' and a.stored_id is not null
union all
select m.key, m.geom, false from accepted as a join metraz.source_models as m on m.id = a.stored_id
where a.entity like 'lod_' and a.stored_id is not null;

insert into metraz.source_footprints (
    key, source_id, version, digest, dataset_id, loaded_on, county, kind, function, status, storeys, height_m,
    usable_area_m2, cadastral_ids, geom, is_bdot10k)
select s.key, source_id, version, digest, dataset_id, current_date, county, kind, function, status, storeys, height_m,
       usable_area_m2, cadastral_ids, geom, is_bdot10k
from accepted join staged_footprints as s using (entity, row_no)
where stored_id is null
order by geom;

update metraz.source_footprints as f
set (source_id, version, digest, dataset_id, loaded_on, kind, function, status, storeys, height_m, usable_area_m2, geom)
  = (s.source_id, s.version, s.digest, a.dataset_id, current_date, s.kind, s.function, s.status, s.storeys, s.height_m,
     s.usable_area_m2, s.geom),
    -- Some formats of the same data lack these.
    is_bdot10k = a.is_bdot10k or f.is_bdot10k,
    county = coalesce(s.county, f.county),
    cadastral_ids = coalesce(s.cadastral_ids, f.cadastral_ids),
    retired_on = case when s.version > f.version then null else f.retired_on end
from accepted as a join staged_footprints as s using (entity, row_no)
where f.id = a.stored_id and a.stored_id is not null;

-- A file that names the county of a building that we hold without one has told us something.
with adopted as (
    update metraz.source_footprints as f set county = o.county
    from outcomes as o
    where o.entity = 'footprint' and o.outcome in ('unchanged', 'older') and o.county is not null
      and f.key = o.key and f.county is null
    returning f.key, f.geom
)
insert into touched (key, geom, is_footprint) select key, geom, true from adopted;

insert into metraz.source_models (
    key, source_id, version, digest, dataset_id, loaded_on, county, lod, scan_year, edition, roof_code, surface_kinds,
    storeys, height_m, geom, surfaces)
select s.key, source_id, version, digest, dataset_id, current_date, county, lod, scan_year, edition, roof_code,
       surface_kinds, storeys, height_m, geom, surfaces
from accepted join staged_models as s using (entity, row_no)
where stored_id is null
order by geom;

update metraz.source_models as m
set (source_id, version, digest, dataset_id, loaded_on, county, scan_year, edition, roof_code, surface_kinds, storeys,
     height_m, geom, surfaces)
  = (s.source_id, s.version, s.digest, a.dataset_id, current_date, s.county, s.scan_year, s.edition, s.roof_code,
     s.surface_kinds, s.storeys, s.height_m, s.geom, s.surfaces)
from accepted as a join staged_models as s using (entity, row_no)
where m.id = a.stored_id and a.stored_id is not null;

-- Transactions entered from one deed bear on each other's price, under their old deed and their new one.
insert into stale_transactions (id)
select other.id
from accepted as a
join metraz.source_transactions as old on old.id = a.stored_id
join metraz.source_transactions as other using (deed_number, sold_on)
where a.entity = 'transaction' and deed_number is not null;

insert into metraz.source_transactions (
    key, source_id, version, digest, dataset_id, loaded_on, county, origin, fidelity, sold_on, unreadable_date,
    deed_number, kind, market, seller, buyer, price, vat, property_count)
select a.key, t.source_id, t.version, w.digest, a.dataset_id, current_date, w.county, t.origin, w.fidelity, t.sold_on,
       t.unreadable_date, t.deed_number, t.kind, t.market, t.seller, t.buyer, t.price, t.vat, w.property_count
from accepted as a join read_transactions as t using (row_no) join whole_transactions as w using (row_no)
where a.entity = 'transaction'
order by a.row_no
on conflict (key) do update
set (source_id, version, digest, dataset_id, loaded_on, county, origin, fidelity, sold_on, unreadable_date, deed_number,
     kind, market, seller, buyer, price, vat, property_count)
  = (excluded.source_id, excluded.version, excluded.digest, excluded.dataset_id, excluded.loaded_on, excluded.county,
     excluded.origin, excluded.fidelity, excluded.sold_on, excluded.unreadable_date, excluded.deed_number,
     excluded.kind, excluded.market, excluded.seller, excluded.buyer, excluded.price, excluded.vat,
     excluded.property_count);

create temp table merged_transactions on commit drop as
select a.row_no, t.id, t.deed_number, t.sold_on
from accepted as a join metraz.source_transactions as t using (key) where a.entity = 'transaction';
analyze merged_transactions;

insert into stale_transactions (id)
select id from merged_transactions
union
select other.id from merged_transactions join metraz.source_transactions as other using (deed_number, sold_on)
where deed_number is not null;

-- Before their sales go with them.
insert into stale_counties (county)
select distinct coalesce(s.county, '') from merged_transactions as t join metraz.derived_sales as s on s.transaction_id = t.id;

delete from metraz.source_properties as p using merged_transactions as t
where p.transaction_id = t.id
  and not exists (select from read_properties as r where (r.row_no, r.identity) = (t.row_no, p.identity));

delete from metraz.source_objects as o using merged_transactions as t, metraz.source_properties as p
where p.transaction_id = t.id and o.property_id = p.id;

with stored as (
    insert into metraz.source_properties (
        transaction_id, identity, kind, property_right, share, price, vat, land_area, missing_kinds)
    select t.id, p.identity, p.kind, p.property_right, p.share, p.price, p.vat, p.land_area, p.missing_kinds
    from merged_transactions as t join read_properties as p using (row_no)
    order by t.id, p.identity
    on conflict (transaction_id, identity) do update
    set (kind, property_right, share, price, vat, land_area, missing_kinds)
      = (excluded.kind, excluded.property_right, excluded.share, excluded.price, excluded.vat, excluded.land_area,
         excluded.missing_kinds)
    returning id, transaction_id, identity
)
insert into metraz.source_objects (
    property_id, kind, cadastral_id, use, zoning, area_unit, town, street, house_number, area, price, geom)
select p.id, o.kind, o.cadastral_id, o.use, o.zoning, o.area_unit, o.town, o.street, o.house_number, o.area, o.price, o.geom
from stored as p
join merged_transactions as t on t.id = p.transaction_id
join read_objects as o on (o.row_no, o.identity) = (t.row_no, p.identity);

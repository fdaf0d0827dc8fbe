-- Stores the transactions that were added or changed. A changed one is written anew, with its properties and objects.

insert into withdrawn select entity, stored_id from accepted where entity = 'transaction' and stored_id is not null;

create temp table merged_transactions on commit drop as
select nextval('metraz.source_transactions_id_seq') as id, row_no, key, dataset_id
from accepted where entity = 'transaction' order by row_no;
analyze merged_transactions;

create temp table merged_properties on commit drop as
select nextval('metraz.source_properties_id_seq') as id, t.id as transaction_id, p.*
from merged_transactions as t join read_properties as p using (row_no)
order by t.id, p.identity;
analyze merged_properties (row_no, identity);

insert into metraz.source_transactions (
    id, key, source_id, version, digest, dataset_id, loaded_on, county, origin, fidelity, whole_kinds, sold_on,
    unreadable_date, deed_number, kind, market, seller, buyer, price, vat, written_place, other_columns, property_count)
select m.id, m.key, t.source_id, t.version, t.digest, m.dataset_id, current_date, t.county, t.origin, t.fidelity,
       t.whole_kinds, t.sold_on, t.unreadable_date, t.deed_number, t.kind, t.market, t.seller, t.buyer, t.price, t.vat,
       t.written_place, t.other_columns, coalesce(properties.count, 0)
from merged_transactions as m
join read_transactions as t using (row_no)
left join (select row_no, count(*) from merged_properties group by row_no) as properties using (row_no);

insert into metraz.source_properties (
    id, transaction_id, identity, kind, property_right, share, price, vat, land_area, missing_kinds)
select id, transaction_id, identity, kind, property_right, share, price, vat, land_area, missing_kinds from merged_properties;

with objects as (
    insert into metraz.source_objects (
        property_id, kind, cadastral_id, use, zoning, area_unit, town, street, house_number, other_addresses,
        other_house_numbers, area, price, geom, rooms, floor, ancillary_area_m2, flat_number)
    select p.id, o.kind, o.cadastral_id, o.use, o.zoning, o.area_unit, o.town, o.street, o.house_number, o.other_addresses,
           o.other_house_numbers, o.area, o.price, s.geom, o.rooms, o.floor, o.ancillary_area_m2, o.flat_number
    from read_objects as o
    join merged_properties as p using (row_no, identity)
    left join staged_shapes as s on s.ref = o.shape_ref
    returning cadastral_id, st_dimension(geom) = 2 as has_outline
)
insert into touched_outlines select distinct cadastral_id from objects where has_outline;

insert into stale_transactions select key from merged_transactions;

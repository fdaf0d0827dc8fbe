-- Stores the transactions that were added or changed. A changed one is written anew, with its properties and objects.

insert into withdrawn select entity, stored_id from accepted where entity = 'transaction' and stored_id is not null;

create temp table merged_transactions (id bigint, key text) on commit drop;

with stored as (
    insert into metraz.source_transactions (
        key, source_id, version, digest, dataset_id, loaded_on, county, origin, fidelity, whole_kinds, sold_on,
        unreadable_date, deed_number, kind, market, seller, buyer, price, vat, property_count)
    select a.key, t.source_id, t.version, w.digest, a.dataset_id, current_date, w.county, t.origin, w.fidelity,
           w.whole_kinds, t.sold_on, t.unreadable_date, t.deed_number, t.kind, t.market, t.seller, t.buyer, t.price, t.vat,
           w.property_count
    from accepted as a join read_transactions as t using (row_no) join whole_transactions as w using (row_no)
    where a.entity = 'transaction'
    order by a.row_no
    returning id, key
)
insert into merged_transactions table stored;
analyze merged_transactions;

with rows_of as (
    select t.id, a.row_no from merged_transactions as t join accepted as a using (key) where a.entity = 'transaction'
), stored as (
    insert into metraz.source_properties (
        transaction_id, identity, kind, property_right, share, price, vat, land_area, missing_kinds)
    select t.id, p.identity, p.kind, p.property_right, p.share, p.price, p.vat, p.land_area, p.missing_kinds
    from rows_of as t join read_properties as p using (row_no)
    order by t.id, p.identity
    returning id, transaction_id, identity
), objects as (
    insert into metraz.source_objects (
        property_id, kind, cadastral_id, use, zoning, area_unit, town, street, house_number, other_addresses,
        other_house_numbers, area, price, geom)
    select p.id, o.kind, o.cadastral_id, o.use, o.zoning, o.area_unit, o.town, o.street, o.house_number, o.other_addresses,
           o.other_house_numbers, o.area, o.price, o.geom
    from stored as p
    join rows_of as t on t.id = p.transaction_id
    join read_objects as o on (o.row_no, o.identity) = (t.row_no, p.identity)
    returning cadastral_id, geom
)
insert into touched_outlines select distinct cadastral_id from objects where st_dimension(geom) = 2;

insert into stale_transactions select key from merged_transactions;

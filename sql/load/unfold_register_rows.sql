-- The properties and objects of the flat tables' transactions that are to be stored.

-- A property has no id here: only its values tell it from another in the same deed.
create temp table accepted_rows on commit drop as
select a.row_no, r.file_no,
       md5(record_send(row(property_kind, property_right, share, property_price, property_vat, land_area)))::uuid as identity,
       property_kind, property_right, share, property_price, property_vat, land_area, object_kind,
       upper(cadastral_id) as cadastral_id, use, zoning, area, object_price, shape_ref, addresses_ref, lacks_object,
       rooms, floor, ancillary_area_m2
from accepted as a
join staged_register_rows as r on r.key = a.key and coalesce(r.version, '-infinity') = a.version
where a.entity = 'transaction' and a.rank = 0;
analyze accepted_rows (row_no, identity, file_no, addresses_ref);

insert into read_properties (row_no, identity, kind, property_right, share, price, vat, land_area, missing_kinds)
select row_no, identity, min(property_kind), min(property_right), min(share), min(property_price), min(property_vat),
       min(land_area), coalesce(array_agg(object_kind) filter (where lacks_object), '{}')
from accepted_rows group by row_no, identity;

insert into read_properties (row_no, identity, missing_kinds)
select row_no, md5('rejected')::uuid, '{property}'
from accepted join partly_rejected using (key) where entity = 'transaction' and rank = 0;

-- An object with no id is known by what its row says of it.
insert into read_objects (
    row_no, identity, kind, cadastral_id, use, zoning, town, street, house_number, other_addresses, other_house_numbers,
    area, price, shape_ref, rooms, floor, ancillary_area_m2)
select r.row_no, r.identity, r.object_kind, r.cadastral_id, r.use, r.zoning, a.town, a.street, a.house_number,
       a.other_addresses, a.other_house_numbers, r.area, r.object_price, r.shape_ref, r.rooms, r.floor, r.ancillary_area_m2
from (select distinct on (row_no, identity, object_kind, coalesce(cadastral_id, concat_ws(' ', shape_ref, use, area, rooms, floor, object_price)))
             row_no, identity, file_no, object_kind, cadastral_id, use, zoning, area, object_price, shape_ref, addresses_ref,
             rooms, floor, ancillary_area_m2
      from accepted_rows where object_kind is not null and not lacks_object
      order by row_no, identity, object_kind, coalesce(cadastral_id, concat_ws(' ', shape_ref, use, area, rooms, floor, object_price)), shape_ref is null) as r
left join object_addresses as a on (a.file_no, a.owner) = (r.file_no, r.addresses_ref);
analyze read_properties (row_no, identity), read_objects (row_no, identity, shape_ref);

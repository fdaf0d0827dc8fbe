-- Follows the links of the register's GML and spreadsheets, and of tables of sales, giving each transaction its properties, and each
-- property its objects.

analyze staged_transactions, staged_deeds, staged_properties, staged_objects, staged_addresses, staged_links;

create temp table links on commit drop as select distinct file_no, owner, role, target from staged_links;
analyze links;

create temp table linked_transactions on commit drop as
select min(t.row_no) as row_no, t.file_no, t.ref, min(t.source_id) as source_id, t.origin, t.version, min(t.kind) as kind,
       min(t.market) as market, min(t.seller) as seller, min(t.buyer) as buyer, min(t.price) as price, min(t.vat) as vat,
       min(t.place) as written_place, min(t.other_columns) as other_columns,
       min(d.number) as deed_number, min(d.sold_on) as sold_on, min(d.unreadable_date) as unreadable_date,
       bool_or(l.target is not null and d.ref is null) as lacks_deed
from staged_transactions as t
left join links as l on (l.file_no, l.owner, l.role) = (t.file_no, t.ref, 'deed')
left join staged_deeds as d on (d.file_no, d.ref) = (l.file_no, l.target)
group by t.file_no, t.ref, t.origin, t.version, lower(t.source_id);
analyze linked_transactions;

-- A corner house has two addresses, and is found by either.
create temp table object_addresses on commit drop as
select file_no, owner, min(town) filter (where place = 1) as town, min(street) filter (where place = 1) as street,
       min(house_number) filter (where place = 1) as house_number,
       array_agg(metraz._address(town, street, house_number) order by place) filter (where place > 1) as other_addresses,
       array_agg(lower(house_number) order by place) filter (where place > 1) as other_house_numbers
from (select l.file_no, l.owner, a.town, a.street, a.house_number,
             row_number() over (partition by l.file_no, l.owner order by min(a.position), town, street, house_number) as place
      from links as l join staged_addresses as a on (a.file_no, a.ref) = (l.file_no, l.target)
      where l.role = 'address'
      group by l.file_no, l.owner, a.town, a.street, a.house_number) as each_address
group by file_no, owner;
analyze object_addresses;

create temp table linked_objects on commit drop as
select distinct on (l.file_no, l.owner, l.target)
       l.file_no, l.owner, l.role as kind, o.ref is null as is_missing, upper(o.cadastral_id) as cadastral_id, o.use,
       o.zoning, o.area_unit, a.town, a.street, a.house_number, a.other_addresses, a.other_house_numbers, o.area,
       o.price, o.shape_ref, o.rooms, o.floor, o.ancillary_area_m2, o.flat_number
from links as l
left join staged_objects as o on (o.file_no, o.ref, o.kind) = (l.file_no, l.target, l.role)
left join object_addresses as a on (a.file_no, a.owner) = (o.file_no, o.ref)
where l.role in ('parcel', 'building', 'premises')
order by l.file_no, l.owner, l.target, o.shape_ref is null;
analyze linked_objects;

-- A property has no lasting id. We know it by the objects it holds, so that its row survives an edit.
create temp table linked_properties on commit drop as
select t.row_no, l.file_no, l.target as ref,
       md5(held.ids || row_number() over (partition by t.row_no, held.ids order by p.kind, p.share, p.price))::uuid as identity,
       p.kind, p.property_right, p.share, p.price, p.vat, p.land_area,
       case when p.ref is null then '{property}' else held.missing_kinds end as missing_kinds
from linked_transactions as t
join links as l on (l.file_no, l.owner, l.role) = (t.file_no, t.ref, 'property')
left join (select distinct on (file_no, ref) * from staged_properties order by file_no, ref) as p
       on (p.file_no, p.ref) = (l.file_no, l.target)
left join (select file_no, owner, string_agg(cadastral_id, ' ' order by cadastral_id) as ids,
                  array_agg(distinct kind) filter (where is_missing) as missing_kinds
           from linked_objects group by file_no, owner) as o on (o.file_no, o.owner) = (p.file_no, p.ref),
lateral (select coalesce(o.ids, '') as ids, coalesce(o.missing_kinds, '{}') as missing_kinds) as held;
analyze linked_properties;

insert into read_properties (row_no, identity, kind, property_right, share, price, vat, land_area, missing_kinds)
select row_no, identity, kind, property_right, share, price, vat, land_area, missing_kinds from linked_properties;

insert into read_objects (
    row_no, identity, kind, cadastral_id, use, zoning, area_unit, town, street, house_number, other_addresses,
    other_house_numbers, area, price, shape_ref, rooms, floor, ancillary_area_m2, flat_number)
select p.row_no, p.identity, o.kind, o.cadastral_id, o.use, o.zoning, o.area_unit, o.town, o.street, o.house_number,
       o.other_addresses, o.other_house_numbers, o.area, o.price, o.shape_ref, o.rooms, o.floor, o.ancillary_area_m2, o.flat_number
from linked_properties as p join linked_objects as o on (o.file_no, o.owner) = (p.file_no, p.ref)
where not o.is_missing;
analyze read_objects (row_no, shape_ref);

insert into read_transactions (
    row_no, file_no, source_id, origin, version, county, kind, market, seller, buyer, price, vat, deed_number, sold_on,
    unreadable_date, fidelity, whole_kinds, srid, point, written_place, other_columns, digest)
select t.row_no, t.file_no, t.source_id, t.origin, t.version, coalesce(o.county, ''), t.kind, t.market, t.seller, t.buyer,
       t.price, t.vat, t.deed_number, t.sold_on, t.unreadable_date, case when t.lacks_deed or p.lacks_parts then 1 else 2 end,
       '{building, parcel, premises}', o.srid, o.point, t.written_place, t.other_columns::jsonb,
       md5(row(t.kind, t.market, t.seller, t.buyer, t.price, t.vat, t.deed_number, t.sold_on, t.unreadable_date,
               p.digest, o.digest)::text || concat(t.written_place, t.other_columns))::uuid
from linked_transactions as t
left join (
    select row_no, bool_or(missing_kinds <> '{}') as lacks_parts,
           md5(string_agg(row(identity, kind, property_right, share, price, vat, land_area, missing_kinds)::text, ''
                          order by identity)) as digest
    from linked_properties group by row_no
) as p using (row_no)
left join (
    select row_no, min(county) as county, min(srid) as srid, st_point(min(x), min(y), metraz.srid()) as point,
           md5(string_agg(digest, '' order by digest)) as digest
    from (select row_no, metraz._county_in(cadastral_id) as county, s.srid, s.x, s.y,
                 md5(concat(row(identity, kind, cadastral_id, use, zoning, area_unit, town, street, house_number, area,
                                price, s.digest), other_addresses,
                            ' rooms ' || rooms, ' floor ' || floor, ' ancillary ' || ancillary_area_m2, ' no. ' || flat_number)) as digest
          from read_objects left join staged_shapes as s on s.ref = shape_ref offset 0) as each_object
    group by row_no
) as o using (row_no);

-- Follows the register's links, giving each transaction its properties, and each property its objects.

analyze staged_transactions, staged_deeds, staged_properties, staged_objects, staged_addresses, staged_links;

create temp table links on commit drop as select distinct scope, owner, role, target from staged_links;
analyze links;

-- Flat tables repeat a transaction on each row, and some of them lack columns that others have.
create temp table read_transactions on commit drop as
select min(t.row_no) as row_no, min(t.file_no) as file_no, t.scope, t.ref, min(t.source_id) as source_id, t.origin, t.version,
       min(t.county) as county, min(t.kind) as kind, min(t.market) as market, min(t.seller) as seller,
       min(t.buyer) as buyer, min(t.price) as price, min(t.vat) as vat,
       min(d.number) as deed_number, min(d.sold_on) as sold_on, min(d.unreadable_date) as unreadable_date,
       bool_or(l.target is not null and d.ref is null) as lacks_deed
from staged_transactions as t
left join links as l on (l.scope, l.owner, l.role) = (t.scope, t.ref, 'deed')
left join (select scope, ref, min(number) as number, min(sold_on) as sold_on, min(unreadable_date) as unreadable_date
           from staged_deeds group by scope, ref) as d on (d.scope, d.ref) = (l.scope, l.target)
group by t.scope, t.ref, t.origin, t.version, lower(t.source_id);

-- A corner house has two addresses, and is found by either.
create temp table object_addresses on commit drop as
select scope, owner, min(town) filter (where place = 1) as town, min(street) filter (where place = 1) as street,
       min(house_number) filter (where place = 1) as house_number,
       array_agg(metraz._address(town, street, house_number) order by place) filter (where place > 1) as other_addresses,
       array_agg(lower(house_number) order by place) filter (where place > 1) as other_house_numbers
from (select l.scope, l.owner, a.town, a.street, a.house_number,
             row_number() over (partition by l.scope, l.owner order by min(a.position), town, street, house_number) as place
      from links as l join staged_addresses as a on (a.scope, a.ref) = (l.scope, l.target)
      where l.role = 'address'
      group by l.scope, l.owner, a.town, a.street, a.house_number) as each_address
group by scope, owner;

create temp table linked_objects on commit drop as
select distinct on (l.scope, l.owner, l.target)
       l.scope, l.owner, l.role as kind, o.ref is null as is_missing, upper(o.cadastral_id) as cadastral_id, o.use,
       o.zoning, o.area_unit, a.town, a.street, a.house_number, a.other_addresses, a.other_house_numbers, o.area,
       o.price, o.geom
from links as l
left join staged_objects as o on (o.scope, o.ref, o.kind) = (l.scope, l.target, l.role)
left join object_addresses as a on (a.scope, a.owner) = (o.scope, o.ref)
where l.role in ('parcel', 'building', 'premises')
order by l.scope, l.owner, l.target, o.geom is null;

-- A property has no lasting id. In GML we know it by the objects it holds, so that its row survives an edit.
create temp table read_properties on commit drop as
select t.row_no, l.scope, l.target as ref,
       md5(case when t.origin = 'flat' then l.target else held.ids || row_number() over (
           partition by t.row_no, held.ids order by p.kind, p.share, p.price) end)::uuid as identity,
       p.kind, p.property_right, p.share, p.price, p.vat, p.land_area,
       case when p.ref is null then '{property}' else held.missing_kinds end as missing_kinds
from read_transactions as t
join links as l on (l.scope, l.owner, l.role) = (t.scope, t.ref, 'property')
left join (select distinct on (scope, ref) * from staged_properties order by scope, ref) as p
       on (p.scope, p.ref) = (l.scope, l.target)
left join (select scope, owner, string_agg(cadastral_id, ' ' order by cadastral_id) as ids,
                  array_agg(distinct kind) filter (where is_missing) as missing_kinds
           from linked_objects group by scope, owner) as o on (o.scope, o.owner) = (p.scope, p.ref),
lateral (select coalesce(o.ids, '') as ids, coalesce(o.missing_kinds, '{}') as missing_kinds) as held;

create temp table read_objects on commit drop as
select p.row_no, p.identity, o.kind, o.cadastral_id, o.use, o.zoning, o.area_unit, o.town, o.street, o.house_number,
       o.other_addresses, o.other_house_numbers, o.area, o.price, o.geom
from read_properties as p join linked_objects as o on (o.scope, o.owner) = (p.scope, p.ref)
where not o.is_missing;
analyze read_transactions, read_properties, read_objects;

-- A rejected row may have been the deed's other property.
insert into read_properties (row_no, identity, missing_kinds)
select row_no, md5('rejected')::uuid, '{property}' from read_transactions
where origin = 'flat' and lower(source_id) in (select lower(source_id) from staged_rejections);

-- A saved WFS response is only a part of a national table.
create temp table whole_tables on commit drop as
select array(select distinct o.kind from staged_objects as o join staged_files as f using (file_no)
             where f.format = 'RCN table' order by 1) as kinds;

-- Fidelity orders copies of one version: whole GML, then GML with broken links, then the flat tables.
create temp table whole_transactions on commit drop as
select t.row_no, coalesce(o.county, t.county, '') as county, coalesce(p.count, 0) as property_count, o.point,
       case when t.origin = 'flat' then 0 when t.lacks_deed or p.lacks_parts then 1 else 2 end as fidelity,
       case when t.origin = 'flat' then (table whole_tables) else '{building, parcel, premises}' end as whole_kinds,
       md5(concat(row(t.kind, t.market, t.seller, t.buyer, t.price, t.vat, t.deed_number, t.sold_on, t.unreadable_date,
                      p.digest, o.digest),
                  case when t.origin = 'flat' then (table whole_tables) end))::uuid as digest
from read_transactions as t
left join (
    select row_no, count(*), bool_or(missing_kinds <> '{}') as lacks_parts,
           md5(string_agg(row(identity, kind, property_right, share, price, vat, land_area, missing_kinds)::text, ''
                          order by identity)) as digest
    from read_properties group by row_no
) as p using (row_no)
left join (
    select row_no, min(substring(cadastral_id from '^(\d{4})\d\d_\d\.')) as county,
           st_point(min(x), min(y), metraz.srid()) as point, md5(string_agg(digest, '' order by digest)) as digest
    from (select row_no, cadastral_id, st_xmin(geom) as x, st_ymin(geom) as y,
                 md5(concat(row(identity, kind, cadastral_id, use, zoning, area_unit, town, street, house_number, area,
                                price, md5(geom::bytea)), other_addresses)) as digest
          from read_objects offset 0) as each_object
    group by row_no
) as o using (row_no);

-- Two of a user's files may each have a sale of one day at one place, and mean two flats.
insert into candidates (entity, row_no, file_no, source_id, key, is_official, version, rank, county, srid, geom, digest)
select 'transaction', row_no, t.file_no, t.source_id,
       case when t.origin = 'table' then t.file_no || ' ' || t.source_id else lower(t.source_id) end, t.origin <> 'table',
       t.version, w.fidelity, w.county, written.srid, w.point, w.digest
from whole_transactions as w join read_transactions as t using (row_no)
left join (select file_no, min(srid) as srid from staged_objects group by file_no) as written using (file_no);

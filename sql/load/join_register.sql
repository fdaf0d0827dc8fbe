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

create temp table linked_objects on commit drop as
select distinct on (l.scope, l.owner, l.target)
       l.scope, l.owner, l.role as kind, o.ref is null as is_missing, upper(o.cadastral_id) as cadastral_id, o.use,
       o.zoning, o.area_unit, a.town, a.street, a.house_number, o.area, o.price, o.geom
from links as l
left join staged_objects as o on (o.scope, o.ref, o.kind) = (l.scope, l.target, l.role)
left join links as to_address on (to_address.scope, to_address.owner, to_address.role) = (o.scope, o.ref, 'address')
left join staged_addresses as a on (a.scope, a.ref) = (to_address.scope, to_address.target)
where l.role in ('parcel', 'building', 'premises')
order by l.scope, l.owner, l.target, a.town, a.street, a.house_number;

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
       o.area, o.price, o.geom
from read_properties as p join linked_objects as o on (o.scope, o.owner) = (p.scope, p.ref)
where not o.is_missing;
analyze read_transactions, read_properties, read_objects;

-- A flat transaction's buildings and parcels may arrive in separate loads. What we hold stays, unless this load
-- has the whole table of its kind, or the object itself. A saved WFS response is only a part of a table.
create temp table continued on commit drop as
select t.row_no, stored.*, t.version is distinct from stored.version as is_new_version
from read_transactions as t
join metraz.source_transactions as stored on stored.key = lower(t.source_id)
where t.origin = 'flat' and (stored.version > t.version) is not true;
analyze continued;

update read_transactions as t
set kind = coalesce(t.kind, c.kind), market = coalesce(t.market, c.market), seller = coalesce(t.seller, c.seller),
    buyer = coalesce(t.buyer, c.buyer), price = coalesce(t.price, c.price), vat = coalesce(t.vat, c.vat),
    deed_number = coalesce(t.deed_number, c.deed_number), sold_on = coalesce(t.sold_on, c.sold_on)
from continued as c where c.row_no = t.row_no;

create temp table earlier_objects on commit drop as
select c.row_no, p.identity, c.is_new_version and c.property_count = 1 as is_only_property, again.identity as read_in, o.*
from continued as c
join metraz.source_properties as p on p.transaction_id = c.id
join metraz.source_objects as o on o.property_id = p.id
left join (select row_no, kind, coalesce(cadastral_id, '') as id, min(identity::text)::uuid as identity
           from read_objects group by 1, 2, 3) as again
       on (again.row_no, again.kind, again.id) = (c.row_no, o.kind, coalesce(o.cadastral_id, ''));

-- An edit changes a property's identity, so its kept objects follow those that were read again.
with homes as (
    select e.property_id, coalesce(min(e.read_in::text), min(sole.identity), min(e.identity::text))::uuid as identity
    from earlier_objects as e
    left join (select row_no, min(identity::text) as identity from read_properties group by row_no having count(*) = 1)
           as sole on sole.row_no = e.row_no and e.is_only_property
    group by e.property_id
), kept as (
    select e.*, homes.identity as home
    from earlier_objects as e join homes using (property_id)
    where e.read_in is null and e.kind not in (
        select o.kind from staged_objects as o join staged_files as f using (file_no) where f.format = 'RCN table')
), kept_objects as (
    insert into read_objects
    select row_no, home, kind, cadastral_id, use, zoning, area_unit, town, street, house_number, area, price, geom
    from kept
)
insert into read_properties (row_no, identity, kind, property_right, share, price, vat, land_area, missing_kinds)
select distinct k.row_no, k.home, p.kind, p.property_right, p.share, p.price, p.vat, p.land_area, p.missing_kinds
from kept as k join metraz.source_properties as p on p.id = k.property_id
where not exists (select from read_properties as r where (r.row_no, r.identity) = (k.row_no, k.home));

-- A rejected row may have been the deed's other property.
insert into read_properties (row_no, identity, missing_kinds)
select row_no, md5('rejected')::uuid, '{property}' from read_transactions
where origin = 'flat' and lower(source_id) in (select lower(source_id) from staged_rejections);

-- Fidelity orders copies of one version: whole GML, then GML with broken links, then the flat tables.
create temp table whole_transactions on commit drop as
select t.row_no, coalesce(o.county, t.county) as county, coalesce(p.count, 0) as property_count, o.point,
       case when t.origin = 'flat' then 0 when t.lacks_deed or p.lacks_parts then 1 else 2 end as fidelity,
       md5(row(t.kind, t.market, t.seller, t.buyer, t.price, t.vat, t.deed_number, t.sold_on, t.unreadable_date,
               p.digest, o.digest)::text)::uuid as digest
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
                 md5(row(identity, kind, cadastral_id, use, zoning, area_unit, town, street, house_number, area, price,
                         md5(geom::bytea))::text) as digest
          from read_objects offset 0) as each_object
    group by row_no
) as o using (row_no);

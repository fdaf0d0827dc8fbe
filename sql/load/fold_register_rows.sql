-- Gathers the rows of the register's flat tables into transactions. Their properties and objects are worked out only
-- for those that turn out to be new or changed, in unfold_register_rows.sql, since a daily file is nearly all old.

analyze staged_register_rows (key, version, shape_ref, file_no, object_kind);

-- A saved WFS response is only a part of a national table.
create temp table whole_tables on commit drop as
select array(select distinct r.object_kind from staged_register_rows as r join staged_files as f using (file_no)
             where f.format = 'RCN table' and r.object_kind is not null order by 1) as kinds;

-- A rejected row may have been the deed's other property.
create temp table partly_rejected on commit drop as
select distinct lower(source_id) as key from staged_rejections where code <> 'misplaced';
analyze partly_rejected;

-- Some of the tables lack columns that others have. The rows' hashes are summed, so that their order does not matter.
insert into read_transactions (
    row_no, file_no, source_id, origin, version, county, kind, market, seller, buyer, price, vat, deed_number, sold_on,
    unreadable_date, fidelity, whole_kinds, srid, point, digest)
select row_no, file_no, source_id, 'flat', version, county, kind, market, seller, buyer, price, vat, deed_number, sold_on,
       unreadable_date, 0, (table whole_tables), srid, st_point(x, y, metraz.srid()),
       md5(concat(hashes, (table whole_tables), rejected.key))::uuid
from (select r.key, min(r.row_no) as row_no, min(r.file_no) as file_no, min(r.source_id) as source_id,
             r.version, coalesce(min(r.object_county), min(r.county), '') as county, min(r.kind) as kind,
             min(r.market) as market, min(r.seller) as seller, min(r.buyer) as buyer, min(r.price) as price,
             min(r.vat) as vat, min(r.deed_number) as deed_number, min(r.sold_on) as sold_on,
             min(r.unreadable_date) as unreadable_date, min(s.srid) as srid, min(s.x) as x, min(s.y) as y,
             sum(r.hash) as hashes
      from staged_register_rows as r left join staged_shapes as s on s.ref = r.shape_ref
      group by r.key, r.version) as folded
left join partly_rejected as rejected using (key);

-- Release 0.2.0 did not record every row's source. Such rows belong to the source "0.2.0", and leave it when a
-- real source states them again.

create temp table unowned_datasets on commit drop as select * from metraz.datasets where source = '0.2.0';

create temp table adopted on commit drop as
select s.entity, s.id, o.row_no
from outcomes as o join metraz._statements as s using (entity, key, lod) join unowned_datasets as d on d.id = s.dataset_id
where o.has_rival and (o.version, o.rank) >= (coalesce(s.version, '-infinity'), s.rank)
  -- Only an edition may take buildings from an edition.
  and (s.entity <> 'footprint' or not (select in_edition from metraz.source_footprints where id = s.id)
       or exists (select from editions as e where e.file_no = o.file_no and e.version >= d.edition_version))
union all
select s.entity, s.id, c.row_no
from metraz._statements as s join candidates as c using (entity, source_id)
where s.dataset_id = any (array(select id from unowned_datasets)) and not s.is_official and not c.is_official
  and (s.geom && c.geom) is not false;

-- A national table takes only its own kind of object. The others stay until their tables are read.
delete from metraz.source_objects as o
using adopted as a join read_transactions as w using (row_no) join metraz.source_properties as p on p.transaction_id = a.id
where a.entity = 'transaction' and w.fidelity = 0 and o.property_id = p.id
  and (o.kind = any (w.whole_kinds)
       or (a.row_no, o.kind, o.cadastral_id) in (select row_no, kind, cadastral_id from read_objects));

insert into withdrawn
select a.entity, a.id from adopted as a left join read_transactions as w on a.entity = 'transaction' and w.row_no = a.row_no
where w.fidelity is distinct from 0 or not exists (
    select from metraz.source_properties as p join metraz.source_objects as o on o.property_id = p.id
    where p.transaction_id = a.id);

update metraz.datasets as d set edition_version = null
from editions as e join source_datasets as edited on edited.id = e.dataset_id
where d.source = '0.2.0' and (d.kind, d.county) = (edited.kind, edited.county) and d.edition_version <= e.version;

-- For every file, read = added + changed + unchanged + rejected. An older copy counts as unchanged.
-- The register's unit is the transaction, which only the join can count; other features are counted as they are read.

insert into metraz.rejected (load_id, file, source_id, code, reason)
select (select id from this_load), f.name, r.source_id, r.code, r.reason
from staged_rejections as r join staged_files as f using (file_no);

insert into metraz.loaded_files (load_id, file, format, read, added, changed, unchanged, rejected)
select (select id from this_load), f.name, f.format, coalesce(f.features, count(outcome)),
       count(*) filter (where outcome = 'added'), count(*) filter (where outcome = 'changed'),
       count(*) filter (where outcome in ('unchanged', 'older')), count(*) filter (where outcome = 'rejected')
from staged_files as f
left join (select file_no, outcome from outcomes where outcome <> 'rejected'
           union all select file_no, 'rejected' from staged_rejections) as features using (file_no)
group by f.file_no
order by f.file_no;

update metraz.loads as l
set status = 'done', finished_at = clock_timestamp(), removed = (select count(*) from lost_rows),
    retired = (select coalesce(sum(retired), 0) from retirements), (read, added, changed, unchanged, rejected) = (
    select sum(read), sum(added), sum(changed), sum(unchanged), sum(rejected)
    from metraz.loaded_files where load_id = l.id)
where id = (select id from this_load);

-- A source holds one statement of each thing. Of its copies, the newest is taken, and then the last file's.

analyze candidates (entity, key, file_no, county), staged_footprints (row_no), staged_models (row_no);

-- Copies of one version conflict if they differ, unless they are in formats that hold different facts.
create temp table lesser_copies on commit drop as
select entity, row_no, file_no, source_id, case when conflicts then taken_from end as conflicts_with
from (select entity, row_no, file_no, source_id, row_number() over copies as place,
             first_value(f.name) over copies as taken_from,
             (f.format, version, rank) is not distinct from
             (first_value(f.format) over copies, first_value(version) over copies, first_value(rank) over copies)
             and digest <> first_value(digest) over copies as conflicts
      from candidates join staged_files as f using (file_no)
      where key in (select key from candidates group by key, entity, lod having count(*) > 1)
      window copies as (partition by entity, lod, key order by version desc nulls last, rank desc, file_no desc, row_no)
     ) as each_copy
where place > 1;
analyze lesser_copies;

insert into staged_rejections (file_no, source_id, code, reason)
select file_no, source_id, 'conflict', format(
    'a different feature in %s has the same id and version, and was taken instead',
    case when conflicts_with = f.name then 'this file' else conflicts_with end)
from lesser_copies join staged_files as f using (file_no)
where conflicts_with is not null;

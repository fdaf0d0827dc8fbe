-- Rejects what could not be placed, and finds files that lie in the wrong place altogether.

create temp table unplaced on commit drop as
with buildings as (
    delete from candidates where problem is not null returning file_no, srid, source_id, problem
), objects as (
    delete from staged_objects where problem is not null returning file_no, srid, coalesce(cadastral_id, ref), problem
)
table buildings union all table objects;

create temp table misplaced_files on commit drop as
select f.name, u.srid
from (select file_no, min(srid) as srid, count(*) filter (where problem = 'outside') as outside, count(*) as unplaced
      from unplaced group by file_no) as u
join staged_files as f using (file_no)
join (select file_no, count(*) as placed
      from (select file_no from candidates union all select file_no from staged_objects where geom is not null) as kept
      where exists (select from unplaced) group by file_no
      union all select file_no, 0 from staged_files) as p using (file_no)
group by f.file_no, f.name, u.srid, u.outside, u.unplaced
having u.outside * 2 > u.unplaced + max(p.placed);

insert into staged_rejections (file_no, source_id, reason)
select file_no, regexp_replace(source_id, '^sold in ', ''),
       replace(problem, 'outside', 'it lies far outside the area of the database''s CRS; are its coordinates swapped?')
from unplaced;

-- A row of a user's table is nothing without its place.
delete from staged_transactions as t
where origin = 'table' and not exists (select from staged_objects as o where (o.scope, o.ref) = (t.scope, 'sold in ' || t.ref));

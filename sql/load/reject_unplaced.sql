-- Rejects what could not be placed, and finds files that lie in the wrong place altogether.

create temp table misplaced_shapes on commit drop as select ref, srid from staged_shapes where is_misplaced;
analyze misplaced_shapes, staged_shapes (ref);

create temp table unplaced (file_no int, srid int, source_id text, is_misplaced boolean, problem text) on commit drop;

with buildings as (
    delete from candidates where is_misplaced or problem is not null returning file_no, srid, source_id, is_misplaced, problem
)
insert into unplaced table buildings;

with objects as (
    delete from staged_objects as o using misplaced_shapes as s where s.ref = o.shape_ref
    returning o.file_no, s.srid, o.ref, o.cadastral_id
), own_rows as (
    -- A row of a user's table is nothing without its place.
    delete from staged_transactions as t using staged_links as l, objects as o
    where t.origin = 'table' and (l.file_no, l.owner) = (t.file_no, t.ref) and (o.file_no, o.ref) = (l.file_no, l.target)
    returning o.file_no, o.ref, t.source_id
)
insert into unplaced
select file_no, srid, coalesce(cadastral_id, source_id, ref), true from objects left join own_rows using (file_no, ref);

with objects as (
    update staged_register_rows as r set lacks_object = true, shape_ref = null
    from misplaced_shapes as s where s.ref = r.shape_ref
    returning r.file_no, s.srid, coalesce(r.cadastral_id, r.source_id), true
)
insert into unplaced table objects;

create temp table misplaced_files on commit drop as
with placed as (
    select file_no, count(*)
    from (select file_no from candidates
          union all select file_no from staged_objects where shape_ref is not null
          union all select file_no from staged_register_rows where shape_ref is not null) as kept
    where exists (select from unplaced where is_misplaced)
    group by file_no
)
select f.name, u.srid
from (select file_no, min(srid) as srid, count(*) filter (where is_misplaced) as misplaced, count(*) as unplaced
      from unplaced group by file_no) as u
join staged_files as f using (file_no)
left join placed using (file_no)
where u.misplaced * 2 > u.unplaced + coalesce(placed.count, 0);

insert into staged_rejections (file_no, source_id, code, reason)
select file_no, source_id, 'misplaced', 'it lies far outside the area of the database''s CRS; are its coordinates swapped?'
from unplaced where is_misplaced
union all
select file_no, source_id, 'bad_geometry', problem from unplaced where not is_misplaced;

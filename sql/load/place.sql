-- Brings geometry into the database's CRS, repairs what can be repaired, and notes what cannot.
-- "offset 0" makes each step run once for a row.

update staged_footprints as s set (geom, problem) = (
    select outline, case
        when st_isempty(s.geom) then 'its geometry is empty'
        when st_dimension(s.geom) < 2 then 'it is a ' || lower(geometrytype(s.geom)) || ', not a polygon'
        when placed is null then 'outside'
        when outline is null then 'its outline has no area'
        when st_numgeometries(placed) = 1 and abs(st_area(placed) / st_area(outline) - 1) > 0.05
        then 'its outline crosses itself'
    end
    from (select metraz._placed(s.geom, l.srid, l.box, l.database_srid) as placed offset 0) as p,
         lateral (select metraz._outline(placed) as outline offset 0) as o)
from crs_limits as l where l.srid = s.srid;

update staged_models as s set (geom, surfaces, problem) = (
    select outline, faces, case
        when placed is null or (faces is null and s.surfaces is not null) then 'outside'
        when outline is null then 'its outline has no area'
    end
    from (select metraz._placed(s.geom, l.srid, l.box, l.database_srid) as placed,
                 metraz._placed(s.surfaces, l.srid, l.box, l.database_srid) as faces offset 0) as p,
         lateral (select coalesce(metraz._outline(placed), metraz._outline(faces)) as outline offset 0) as o)
from crs_limits as l where l.srid = s.srid;

update staged_objects as s set (geom, problem) = (
    select case when st_dimension(placed) = 2 then metraz._outline(placed) else st_force2d(st_centroid(placed)) end,
           case when placed is null and not st_isempty(s.geom) then 'outside' end
    from (select metraz._placed(s.geom, l.srid, l.box, l.database_srid) as placed offset 0) as p)
from crs_limits as l where l.srid = s.srid and s.geom is not null;

create temp table unplaced on commit drop as
with footprints as (
    delete from staged_footprints where problem is not null returning file_no, srid, source_id, problem
), models as (
    delete from staged_models where problem is not null returning file_no, srid, source_id, problem
), objects as (
    delete from staged_objects where problem is not null returning file_no, srid, coalesce(cadastral_id, ref), problem
)
table footprints union all table models union all table objects;

create temp table misplaced_files on commit drop as
select f.name, u.srid
from (select file_no, min(srid) as srid, count(*) filter (where problem = 'outside') as outside, count(*) as unplaced
      from unplaced group by file_no) as u
join staged_files as f using (file_no)
join (select file_no, count(*) as placed
      from (select file_no from staged_footprints union all select file_no from staged_models
            union all select file_no from staged_objects where geom is not null) as kept
      where exists (select from unplaced) group by file_no
      union all select file_no, 0 from staged_files) as p using (file_no)
group by f.file_no, f.name, u.srid, u.outside, u.unplaced
having u.outside * 2 > u.unplaced + max(p.placed);

insert into staged_rejections (file_no, source_id, reason)
select file_no, source_id, replace(problem, 'outside', 'it lies far outside the area of the database''s CRS') from unplaced;

-- A row of a user's table is nothing without its place.
delete from staged_transactions as t
where origin = 'table' and not exists (select from staged_objects as o where (o.scope, o.ref) = (t.scope, 'house of ' || t.ref));

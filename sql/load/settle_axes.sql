-- In PL-1992, a table's X and Y land in Poland either way round. The order that puts them among what is loaded is taken.

create temp table unsure_shapes on commit drop as
select o.file_no, s.ref, s.geom, metraz._swapped(s.geom, s.srid, limits.box) as swapped
from (select distinct file_no, shape_ref from staged_objects) as o
join staged_files as f using (file_no)
join staged_shapes as s on s.ref = o.shape_ref
join crs_limits as limits using (srid)
where f.has_unsure_axes;

create temp table axis_votes on commit drop as
select file_no, name, case when as_swapped > 2 * as_read then true when as_read > 2 * as_swapped then false end as is_swapped
from staged_files,
lateral (select count(*) filter (where metraz._is_among_loaded(geom)) as as_read,
                count(*) filter (where metraz._is_among_loaded(swapped)) as as_swapped
         from (select * from unsure_shapes as s where s.file_no = staged_files.file_no order by ref limit 100) as sample) as votes
where has_unsure_axes;

update staged_shapes as s set (geom, digest, x, y) = (swapped, md5(swapped::bytea), st_x(swapped), st_y(swapped))
from unsure_shapes as unsure join axis_votes using (file_no)
where unsure.ref = s.ref and is_swapped;

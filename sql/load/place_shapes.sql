-- Brings sold objects' geometries into the database's CRS, each distinct one once. What is no polygon becomes a point.

insert into staged_shapes (ref, srid, geom, digest, x, y, is_misplaced)
select ref, srid, shape, md5(shape::bytea), st_xmin(shape), st_ymin(shape), placed is null and not st_isempty(geom)
from (select *, case when st_dimension(placed) = 2 then metraz._outline(placed) else st_force2d(st_centroid(placed)) end as shape
      from (select a.*, metraz._placed(geom, srid, box, database_srid) as placed
            from arrived_shapes as a left join crs_limits using (srid)
            where not exists (select from staged_shapes where ref = a.ref offset 0) offset 0) as p
      offset 0) as o
on conflict (ref) do nothing;

truncate arrived_shapes;

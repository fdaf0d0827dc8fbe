-- Brings footprints into the database's CRS, repairs what can be repaired, and notes what cannot.
-- "offset 0" makes each step run once for a row.

insert into staged_footprints (
    entity, file_no, source_id, key, version, rank, county, srid, kind, function, status, storeys, height_m,
    usable_area_m2, cadastral_ids, is_official, geom, digest, is_misplaced, problem)
select 'footprint', file_no, source_id, metraz._arrival_key(source_id, is_official, outline), version, 0,
       coalesce(county, ''), srid, kind, function, status, storeys, height_m, usable_area_m2,
       upper(cadastral_ids::text)::text[], is_official, outline,
       md5(row(source_id, kind, function, status, storeys, height_m, usable_area_m2, cadastral_ids,
               md5(outline::bytea))::text)::uuid,
       metraz._is_misplaced(geom, placed), metraz._outline_problem(geom, placed, outline)
from (select *, metraz._outline(placed) as outline
      from (select a.*, metraz._placed(geom, srid, box, database_srid) as placed
            from arrived_footprints as a left join crs_limits using (srid) offset 0) as p
      offset 0) as o;

truncate arrived_footprints;

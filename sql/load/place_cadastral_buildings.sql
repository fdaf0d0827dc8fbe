-- Brings the cadastre's buildings into the database's CRS, as place_footprints.sql does for footprints.

insert into staged_cadastral_buildings (
    entity, file_no, source_id, key, rank, is_official, county, srid, kind, storeys, geom, digest, is_misplaced, problem)
select 'cadastral_building', file_no, upper(name), lower(name), 0, true, coalesce(county, ''), srid, kind, storeys, outline,
       md5(record_send(row(kind, storeys, outline)))::uuid,
       metraz._is_misplaced(geom, placed), metraz._outline_problem(geom, placed, outline)
from (select *, metraz._outline(placed) as outline, metraz._id_or_hash(source_id, geom) as name
      from (select a.*, metraz._placed(geom, srid, box, database_srid) as placed
            from arrived_cadastral_buildings as a left join crs_limits using (srid) offset 0) as p
      offset 0) as o;

truncate arrived_cadastral_buildings;

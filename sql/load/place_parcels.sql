-- Brings parcels into the database's CRS, as place_footprints.sql does for footprints.

insert into staged_parcels (
    entity, file_no, source_id, key, rank, is_official, county, srid, commune, district, stated_area, geom, digest,
    is_misplaced, problem)
select 'parcel', file_no, upper(source_id), lower(source_id), 0, true, left(source_id, 4), srid, commune, district,
       stated_area, outline, md5(record_send(row(commune, district, stated_area, outline)))::uuid,
       metraz._is_misplaced(geom, placed), metraz._outline_problem(geom, placed, outline)
from (select *, metraz._outline(placed) as outline
      from (select a.*, metraz._placed(geom, srid, box, database_srid) as placed
            from arrived_parcels as a left join crs_limits using (srid) offset 0) as p
      offset 0) as o;

truncate arrived_parcels;

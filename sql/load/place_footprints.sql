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
       placed is null and st_dimension(geom) = 2 and not st_isempty(geom),
       case
           when st_isempty(geom) then 'its geometry is empty'
           when st_dimension(geom) < 2 then 'it is a ' || lower(geometrytype(geom)) || ', not a polygon'
           when outline is null then 'its outline has no area'
           when st_numgeometries(placed) = 1 and abs(st_area(placed) / st_area(outline) - 1) > 0.05
           then 'its outline crosses itself'
       end
from (select *, metraz._outline(placed) as outline
      from (select a.*, metraz._placed(geom, srid, box, database_srid) as placed
            from arrived_footprints as a left join crs_limits using (srid) offset 0) as p
      offset 0) as o;

truncate arrived_footprints;

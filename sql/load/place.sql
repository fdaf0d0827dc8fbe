-- Brings geometry into the database's CRS, repairs what can be repaired, and notes what cannot.
-- "offset 0" makes each step run once for a row.
-- A lokalnyId is the same in either letter case. Any other id names a thing only together with its outline.

insert into staged_footprints (
    entity, file_no, source_id, key, version, rank, county, srid, kind, function, status, storeys, height_m,
    usable_area_m2, cadastral_ids, is_official, geom, digest, problem)
select 'footprint', file_no, source_id, case when is_official then lower(source_id) else source_id || md5(outline::bytea) end,
       version, 0, coalesce(county, ''), srid, kind, function, status, storeys, height_m,
       usable_area_m2, upper(cadastral_ids::text)::text[], is_official, outline,
       md5(row(source_id, kind, function, status, storeys, height_m, usable_area_m2, cadastral_ids,
               md5(outline::bytea))::text)::uuid,
       case
           when st_isempty(geom) then 'its geometry is empty'
           when st_dimension(geom) < 2 then 'it is a ' || lower(geometrytype(geom)) || ', not a polygon'
           when placed is null then 'outside'
           when outline is null then 'its outline has no area'
           when st_numgeometries(placed) = 1 and abs(st_area(placed) / st_area(outline) - 1) > 0.05
           then 'its outline crosses itself'
       end
from (select *, metraz._outline(placed) as outline
      from (select a.*, metraz._placed(geom, srid, box, database_srid) as placed
            from arrived_footprints as a left join crs_limits using (srid) offset 0) as p
      offset 0) as o;

insert into staged_models (
    entity, file_no, source_id, key, version, rank, county, srid, lod, scan_year, edition, roof_code, surface_kinds,
    storeys, height_m, is_official, geom, surfaces, digest, problem)
select 'model', file_no, source_id, case when is_official then lower(source_id) else source_id || md5(outline::bytea) end,
       version, metraz._recency(scan_year, edition), coalesce(county, ''), srid, lod,
       scan_year, edition, roof_code, surface_kinds, storeys, height_m, is_official, outline, faces,
       md5(row(source_id, roof_code, storeys, height_m, surface_kinds, md5(coalesce(faces, outline)::bytea))::text)::uuid,
       case
           when placed is null or (faces is null and surfaces is not null) then 'outside'
           when outline is null then 'its outline has no area'
       end
from (select *, coalesce(metraz._outline(placed), metraz._outline(faces)) as outline,
             -- GUGiK's models carry their building's lokalnyId, with its county or its version.
             source_id ~* '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' and num_nonnulls(county, version) > 0 as is_official
      from (select a.*, metraz._placed(geom, srid, box, database_srid) as placed,
                   metraz._placed(surfaces, srid, box, database_srid) as faces
            from arrived_models as a left join crs_limits using (srid) offset 0) as p
      offset 0) as o;

insert into staged_objects
select file_no, scope, ref, kind, cadastral_id, use, zoning, area, area_unit, price, srid,
       case when st_dimension(placed) = 2 then metraz._outline(placed) else st_force2d(st_centroid(placed)) end,
       case when placed is null and not st_isempty(geom) then 'outside' end
from (select a.*, metraz._placed(geom, srid, box, database_srid) as placed
      from arrived_objects as a left join crs_limits using (srid) offset 0) as p;

truncate arrived_footprints, arrived_models, arrived_objects;

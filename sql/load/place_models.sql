-- Brings 3D models into the database's CRS, and gives each its outline. "offset 0" makes each step run once for a row.

insert into staged_models (
    entity, file_no, source_id, key, version, rank, county, srid, lod, scan_year, edition, roof_code, surface_kinds,
    storeys, height_m, is_official, geom, surfaces, digest, is_misplaced, problem)
select 'model', file_no, source_id, metraz._arrival_key(source_id, is_official, outline), version,
       metraz._recency(scan_year, edition), coalesce(county, ''), srid, lod, scan_year, edition, roof_code, surface_kinds,
       storeys, height_m, is_official, outline, faces,
       md5(row(source_id, roof_code, storeys, height_m, surface_kinds, md5(coalesce(faces, outline)::bytea))::text)::uuid,
       placed is null or (faces is null and surfaces is not null),
       case when outline is null then 'its outline has no area' end
from (select *, coalesce(metraz._outline(placed), metraz._outline(faces)) as outline
      from (select a.*, metraz._placed(geom, srid, box, database_srid) as placed,
                   metraz._placed(surfaces, srid, box, database_srid) as faces
            from arrived_models as a left join crs_limits using (srid) offset 0) as p
      offset 0) as o;

truncate arrived_models;

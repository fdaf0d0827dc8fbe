-- Stores the 3D models that were added or changed, and notes their old and new places.

insert into touched (key, geom, is_added)
select a.key, s.geom, true from accepted as a join staged_models as s using (entity, row_no)
union all
select m.key, m.geom, false from accepted as a join metraz.source_models as m on m.id = a.stored_id
where a.entity = 'model' and a.stored_id is not null;

insert into metraz.source_models (
    key, source_id, version, digest, dataset_id, loaded_on, county, is_official, is_current, lod, scan_year, edition,
    roof_code, surface_kinds, storeys, height_m, geom, surfaces)
select a.key, s.source_id, s.version, digest, dataset_id, current_date, s.county, s.is_official, not has_rival, s.lod,
       scan_year, edition, roof_code, surface_kinds, storeys, height_m, geom, surfaces
from accepted as a join staged_models as s using (entity, row_no)
where stored_id is null;

update metraz.source_models as m
set (source_id, version, digest, dataset_id, loaded_on, county, lod, scan_year, edition, roof_code, surface_kinds,
     storeys, height_m, geom, surfaces)
  = (s.source_id, s.version, s.digest, a.dataset_id, current_date, s.county, s.lod, s.scan_year, s.edition, s.roof_code,
     s.surface_kinds, s.storeys, s.height_m, s.geom, s.surfaces)
from accepted as a join staged_models as s using (entity, row_no)
where m.id = a.stored_id and a.stored_id is not null;

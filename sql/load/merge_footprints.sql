-- Stores the footprints that were added or changed, and notes their old and new places.

insert into touched (key, geom, is_official_footprint, is_added)
select a.key, s.geom, a.is_official, true from accepted as a join staged_footprints as s using (entity, row_no)
union all
select f.key, f.geom, f.is_official, false from accepted as a join metraz.source_footprints as f on f.id = a.stored_id
where a.entity = 'footprint' and a.stored_id is not null;

insert into metraz.source_footprints (
    key, source_id, version, digest, dataset_id, loaded_on, county, is_official, is_current, in_edition, kind, function,
    status, storeys, height_m, usable_area_m2, cadastral_ids, geom)
select a.key, s.source_id, s.version, digest, dataset_id, current_date, s.county, s.is_official, not has_rival,
       listed.key is not null, kind, function, status, storeys, height_m, usable_area_m2, cadastral_ids, geom
from accepted as a join staged_footprints as s using (entity, row_no)
left join edition_keys as listed on listed.key = a.key
where stored_id is null;

update metraz.source_footprints as f
set (source_id, version, digest, dataset_id, loaded_on, county, in_edition, kind, function, status, storeys, height_m,
     usable_area_m2, cadastral_ids, geom)
  = (s.source_id, s.version, s.digest, a.dataset_id, current_date, s.county,
     listed.key is not null or (f.in_edition and f.dataset_id = a.dataset_id), s.kind, s.function, s.status, s.storeys,
     s.height_m, s.usable_area_m2, s.cadastral_ids, s.geom)
from accepted as a join staged_footprints as s using (entity, row_no)
left join edition_keys as listed on listed.key = a.key
where f.id = a.stored_id and a.stored_id is not null;

-- Stores what was added or changed of one entity of land. The names in braces are from loader/metraz/load/entities.py.

insert into touched_land (entity, id, key, source_id, county, geom, is_added)
select entity, null, a.key, s.source_id, s.county, s.geom, true from accepted as a join {staged} as s using (entity, row_no)
union all
select a.entity, old.id, old.key, old.source_id, old.county, old.geom, false
from accepted as a join {stored} as old on old.id = a.stored_id
where a.entity = {entity} and a.stored_id is not null;

-- A row is listed by its source from when it is read, until an edition from that source lacks it.
update {stored} set is_listed = not is_listed
where id = any (array(
    select held.id
    from {stored} as held left join outcomes as read on (read.entity, read.key) = ({entity}, held.key)
    where held.dataset_id = any (array(select id from source_datasets where kind = {kind}))
      and case when held.is_listed then read.key is null and held.dataset_id in (select dataset_id from editions)
               else read.key is not null end));

insert into {stored} (key, source_id, version, digest, dataset_id, loaded_on, county, is_current, geom, {columns})
select a.key, s.source_id, s.version, s.digest, a.dataset_id, current_date, s.county, not a.has_rival, s.geom, {staged_columns}
from accepted as a join {staged} as s using (entity, row_no)
where a.stored_id is null;

update {stored} as old
set (source_id, version, digest, dataset_id, loaded_on, county, geom, {columns})
  = (s.source_id, s.version, s.digest, a.dataset_id, current_date, s.county, s.geom, {staged_columns})
from accepted as a join {staged} as s using (entity, row_no)
where old.id = a.stored_id and a.stored_id is not null;

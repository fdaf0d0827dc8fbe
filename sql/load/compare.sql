-- Decides, in one way for every kind of feature, whether each is new, changed, unchanged or older than ours.

create temp table candidates on commit drop as
select 'footprint' as entity, row_no, file_no, source_id, lower(source_id) as key, version, 0 as rank, county, geom,
       md5(row(source_id, kind, function, status, storeys, height_m, usable_area_m2, cadastral_ids,
               md5(geom::bytea))::text)::uuid as digest
from staged_footprints
union all
select 'lod' || lod, row_no, file_no, source_id, lower(source_id), version, metraz._recency(scan_year, edition), county, geom,
       md5(row(source_id, roof_code, storeys, height_m, surface_kinds, md5(coalesce(surfaces, geom)::bytea))::text)::uuid
from staged_models
union all
select 'transaction', row_no, t.file_no, t.source_id, lower(t.source_id), t.version, w.fidelity, w.county, w.point, w.digest
from whole_transactions as w join read_transactions as t using (row_no);

-- A lokalnyId is the same in either letter case. Other producers' ids are not: Germany's differ by case alone.
update candidates as c set key = source_id
from staged_files as f
where f.file_no = c.file_no and f.source in ('polygons', 'model') and c.county is null and c.key <> c.source_id
  and c.key !~ '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$';

-- An id such as 17 means something only in its own file. Such a building is known by where it stands.
update candidates as c
set key = coalesce((
    select stored.key
    from (select 'footprint' as entity, key, source_id, geom from metraz.source_footprints
          union all select 'lod' || lod, key, source_id, geom from metraz.source_models) as stored
    where stored.geom && c.geom and stored.entity = c.entity and stored.key like '% at %'
      and case when stored.source_id = c.source_id then metraz._same_place(stored.geom, c.geom)
               else metraz._same_outline(stored.geom, c.geom, false) end
    order by stored.source_id = c.source_id and stored.geom = c.geom desc, metraz._likeness(stored.geom, c.geom) desc
    limit 1
), c.key || ' at ' || left(md5(c.geom::bytea), 12))
from staged_files as f
where f.file_no = c.file_no and f.source in ('polygons', 'model') and length(c.source_id) < 12 and c.county is null;
analyze candidates;

create temp table outcomes on commit drop as
select c.entity, c.row_no, c.file_no, c.source_id, c.key, c.version, c.county, c.geom, c.digest,
       case f.source when 'model' then c.entity else f.source end as dataset_kind,
       coalesce(c.county, f.name) as dataset_name,
       case
           when row_number() over copies > 1 then case
               when (c.file_no, c.version, c.rank) is not distinct from
                    (lag(c.file_no) over copies, lag(c.version) over copies, lag(c.rank) over copies)
                and c.digest <> lag(c.digest) over copies then 'rejected'
               else 'unchanged' end
           when stored.key is null then 'added'
           when (coalesce(c.version, '-infinity'), c.rank) < (coalesce(stored.version, '-infinity'), stored.rank)
           then 'older'
           when c.digest = stored.digest and (c.version, c.rank) is not distinct from (stored.version, stored.rank)
           then 'unchanged'
           else 'changed'
       end as outcome
from candidates as c
join staged_files as f using (file_no)
left join lateral (
    select key, version, 0 as rank, digest from metraz.source_footprints where c.entity = 'footprint' and key = c.key
    union all
    select key, version, metraz._recency(scan_year, edition), digest from metraz.source_models
    where c.entity like 'lod_' and key = c.key and 'lod' || lod = c.entity
    union all
    select key, version, fidelity, digest from metraz.source_transactions where c.entity = 'transaction' and key = c.key
) as stored on true
window copies as (partition by c.entity, c.key order by c.version desc nulls last, c.rank desc, c.file_no desc, c.row_no);
analyze outcomes;

insert into staged_rejections (file_no, source_id, reason)
select file_no, source_id, 'a different feature in this file has the same id' from outcomes where outcome = 'rejected';

create temp table read_datasets on commit drop as
select dataset_kind as kind, dataset_name as name, min(county) as county,
       st_point(avg((st_xmin(geom) + st_xmax(geom)) / 2), avg((st_ymin(geom) + st_ymax(geom)) / 2), metraz.srid()) as centre
from outcomes group by dataset_kind, dataset_name;

-- Swapped axes in EPSG:2180 still land in Poland, so only a county's earlier data can give them away.
create temp table strayed_counties on commit drop as
select new.county, min(st_distance(new.centre, old.centre)) as distance_m
from read_datasets as new join metraz.datasets as old using (county)
group by new.county having min(st_distance(new.centre, old.centre)) > 50000;

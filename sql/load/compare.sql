-- Decides, in one way for every kind of feature, whether each is new, changed, unchanged or older than ours.

insert into candidates (entity, row_no, file_no, source_id, key, version, rank, county, geom, digest)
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
analyze candidates (entity, key, file_no, county), staged_footprints (row_no), staged_models (row_no);

create temp table lesser_copies on commit drop as
select entity, row_no, file_no, source_id, conflicts
from (select entity, row_no, file_no, source_id, row_number() over copies as place,
             (file_no, version, rank) is not distinct from
             (lag(file_no) over copies, lag(version) over copies, lag(rank) over copies)
             and digest <> lag(digest) over copies as conflicts
      from candidates
      where key in (select key from candidates group by key, entity having count(*) > 1)
      window copies as (partition by entity, key order by version desc nulls last, rank desc, file_no desc, row_no)) as each
where place > 1;
analyze lesser_copies;

insert into staged_rejections (file_no, source_id, reason)
select file_no, source_id, 'a different feature in this file has the same id' from lesser_copies where conflicts;

create temp table outcomes on commit drop as
select c.entity, c.row_no, c.file_no, c.key, c.county, stored.id as stored_id,
       case
           when copy.row_no is not null then case when copy.conflicts then 'rejected' else 'unchanged' end
           when stored.id is null then 'added'
           when (coalesce(c.version, '-infinity'), c.rank) < (coalesce(stored.version, '-infinity'), stored.rank)
           then 'older'
           when c.digest = stored.digest and (c.version, c.rank) is not distinct from (stored.version, stored.rank)
           then 'unchanged'
           else 'changed'
       end as outcome
from candidates as c
left join lesser_copies as copy using (entity, row_no)
left join lateral (
    select id, version, 0 as rank, digest from metraz.source_footprints where c.entity = 'footprint' and key = c.key
    union all
    select id, version, metraz._recency(scan_year, edition), digest from metraz.source_models
    where c.entity like 'lod_' and key = c.key and 'lod' || lod = c.entity
    union all
    select id, version, fidelity, digest from metraz.source_transactions where c.entity = 'transaction' and key = c.key
) as stored on true;
analyze outcomes;

-- The features of one file, kind and county belong to one dataset. A version in the future dates nothing,
-- and corners place a county as well as centres.
create temp table read_parts on commit drop as
select part.*, case f.source when 'model' then entity else f.source end as kind, coalesce(county, f.name) as name
from (select file_no, entity, county, count(geom) as placed, sum(st_xmin(geom)) as x, sum(st_ymin(geom)) as y,
             max(version) filter (where version < localtimestamp + interval '1 day') as version
      from candidates group by file_no, entity, county) as part
join staged_files as f using (file_no);

create temp table read_datasets on commit drop as
select kind, name, min(county) as county, st_point(sum(x) / sum(placed), sum(y) / sum(placed), metraz.srid()) as centre
from read_parts group by kind, name;

-- Swapped axes in EPSG:2180 still land in Poland, so only a county's earlier data can give them away.
create temp table strayed_counties on commit drop as
select new.county, min(st_distance(new.centre, old.centre)) as distance_m
from read_datasets as new join metraz.datasets as old using (county)
group by new.county having min(st_distance(new.centre, old.centre)) > 50000;

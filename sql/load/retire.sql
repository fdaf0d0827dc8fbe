-- A complete edition of a county retires the buildings that it lacks, and brings back those it has again.
-- Files carry no edition date, so an edition is as new as its newest record.

create temp table snapshots on commit drop as
select d.id as dataset_id, d.name as county, max(o.version) as version
from outcomes as o
join staged_files as f using (file_no)
join metraz.datasets as d on (d.kind, d.name) = (o.dataset_kind, o.dataset_name)
where f.is_complete
group by d.id
having (max(o.version) < d.snapshot_version) is not true and (max(o.version) is not null or d.snapshot_version is null);

update metraz.datasets as d set snapshot_version = s.version from snapshots as s where s.dataset_id = d.id;

with present as (
    select key from outcomes where entity = 'footprint'
    union select lower(source_id) from staged_rejections where source_id is not null
), flipped as (
    update metraz.source_footprints as f
    set retired_on = case when f.retired_on is null then current_date end
    from (select f.id, present.key is not null as is_present, s.version
          from snapshots as s join metraz.source_footprints as f using (dataset_id) left join present using (key)) as seen
    where seen.id = f.id and case
        when seen.is_present then f.retired_on is not null
        else f.retired_on is null and (f.version > seen.version) is not true
    end
    returning f.key, f.geom
)
insert into touched (key, geom, is_footprint) select key, geom, true from flipped;

-- An older edition may add a building that a newer one, loaded before it, no longer has.
update metraz.source_footprints as f set retired_on = current_date
from outcomes as o join staged_files as file using (file_no), metraz.datasets as d
where o.outcome = 'added' and o.entity = 'footprint' and f.key = o.key and d.id = f.dataset_id
  and file.is_complete and f.version < d.snapshot_version and d.id not in (select dataset_id from snapshots);

create temp table retirements on commit drop as
select s.county, count(*) filter (where t.key is not null and f.retired_on is not null) as retired,
       count(*) filter (where f.retired_on is null and o.key is null) as kept
from snapshots as s
join metraz.source_footprints as f using (dataset_id)
left join (select distinct key from touched) as t using (key)
left join (select key from outcomes where outcome = 'added' and entity = 'footprint') as o on o.key = f.key
group by s.county;

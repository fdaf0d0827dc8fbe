-- A complete edition of a county retires the buildings that it lacks, and brings back those it has again.
-- Files carry no edition date, so an edition is as new as its newest record.

create temp table editions on commit drop as
select *, version is not distinct from max(version) over (partition by county)
          and (snapshot_version is null or version >= snapshot_version) is true as is_newest
from (select p.file_no, d.id as dataset_id, d.name as county, d.snapshot_version, p.version
      from read_parts as p join staged_files as f using (file_no), metraz.datasets as d
      where f.is_complete and (d.kind, d.name) = (p.kind, p.name)) as each_file;
analyze editions;

update metraz.datasets as d set snapshot_version = e.version from editions as e where e.dataset_id = d.id and e.is_newest;

create temp table flipped on commit drop as
with read as (
    select key, file_no, outcome from outcomes where entity = 'footprint'
    union all
    -- A building that could not be read is still there, unless its record says that it has ended.
    select lower(source_id), file_no, 'rejected' from staged_rejections where reason not like 'this version of it ended%'
), seen as (
    select key, bool_or(e.is_newest) as in_newest, bool_or(outcome = 'added') as is_added
    from read join editions as e using (file_no) group by key
)
select f.id, f.key, f.geom, f.county, f.retired_on is null as retires, seen.is_added is true as is_added
from (select county, bool_or(is_newest) as has_newest, max(greatest(version, snapshot_version)) as version
      from editions group by county) as e
cross join lateral (select * from metraz.source_footprints where county = e.county and is_bdot10k offset 0) as f
left join seen using (key)
where case
    when seen.in_newest then f.retired_on is not null
    -- An older edition retires only what it has itself just added.
    else f.retired_on is null and (e.has_newest or seen.is_added)
         and (f.version > e.version and f.version < localtimestamp + interval '1 day') is not true
end;
analyze flipped;

create temp table retirements on commit drop as
select county, count(*) as retired,
       (select count(*) from metraz.source_footprints as f where f.county = flipped.county and f.retired_on is null)
       - (select count(*) from outcomes as o where (o.entity, o.outcome, o.county) = ('footprint', 'added', flipped.county))
       as before
from flipped where retires and not is_added group by county;

update metraz.source_footprints as f set retired_on = case when retires then current_date end
from flipped where flipped.id = f.id;

insert into touched (key, geom, is_footprint) select key, geom, true from flipped;

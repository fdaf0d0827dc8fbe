-- Notes this source's complete editions, and which buildings its newest of BDOT10k has in each county.

-- Files carry no edition date, so an edition of BDOT10k is as new as its newest record.
-- The other registers' editions follow each other in the order of their loads. Each is of the county that most of it names.
create temp table editions on commit drop as
select file_no, dataset_id, entity, version
from (select p.file_no, p.dataset_id, p.entity, d.edition_version, dated.version,
             max(dated.version) over (partition by p.dataset_id) as newest
      from read_parts as p join staged_files as f using (file_no) join source_datasets as d on d.id = p.dataset_id,
           lateral (select coalesce(case when p.entity = 'footprint' then p.version end, '-infinity') as version) as dated
      where f.is_complete and p.county <> ''
        and (p.entity = 'footprint'
             or 2 * p.placed > (select sum(placed) from read_parts where (file_no, entity) = (p.file_no, p.entity)))) as each_file
where version = newest and (version < edition_version) is not true;
analyze editions;

-- A building that could not be read is still there, unless its record says that it has ended.
update metraz.datasets as d
set edition_version = e.version,
    unreadable_keys = array(select lower(r.source_id) from staged_rejections as r join editions using (file_no)
                            where dataset_id = d.id and r.code <> 'ended' and r.source_id is not null)
from editions as e where e.dataset_id = d.id;

create temp table edition_keys on commit drop as
select distinct o.key from outcomes as o join editions using (file_no, dataset_id, entity) where entity = 'footprint';
analyze edition_keys;

update metraz.source_footprints as f set in_edition = not in_edition
where f.id = any (array(
    select held.id from metraz.source_footprints as held left join edition_keys as listed using (key)
    where held.dataset_id = any (array(select dataset_id from editions where entity = 'footprint'))
      and held.in_edition <> (listed.key is not null)))
  and exists (select from editions where entity = 'footprint');

insert into edited_counties
select county, id in (select dataset_id from editions) from source_datasets where kind = 'bdot10k' and county <> '';
analyze edited_counties;

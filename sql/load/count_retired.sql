-- What this load has retired in each county, of the buildings that stood before it.

create temp table added_keys on commit drop as
select key, county from accepted where entity = 'footprint' and outcome = 'added';
analyze added_keys;

create temp table retirements on commit drop as
select county, count(*) as retired,
       count(*) + (select count(*) from metraz.source_footprints as f
                   where f.dataset_id = any (array(select id from metraz.datasets where county = v.county and kind = 'bdot10k'))
                     and f.is_current and f.retired_on is null and not exists (select from added_keys where key = f.key))
           as before
from verdicts as v
where retired_on is not null and was_retired_on is null and not exists (select from added_keys where key = v.key)
group by county;

-- What this load has retired in each county, of the features that stood before it.

create temp table added_keys on commit drop as
select key, county from accepted where entity = 'footprint' and outcome = 'added';
analyze added_keys;

create temp table retirements on commit drop as
select text 'buildings' as what, county, count(*) as retired,
       count(*) + (select count(*) from metraz.source_footprints as f
                   where f.dataset_id = any (array(select id from metraz.datasets where county = v.county and kind = 'bdot10k'))
                     and f.is_current and f.retired_on is null and not exists (select from added_keys where key = f.key))
           as before
from verdicts as v
where retired_on is not null and was_retired_on is null and not exists (select from added_keys where key = v.key)
group by county
union all
select case r.kind when 'cadastre' then 'cadastral buildings' else r.kind end, r.county, r.retired,
       r.retired + (select count(*) from metraz._statements
                    where dataset_id = any (array(select id from metraz.datasets where (kind, county) = (r.kind, r.county)))
                      and is_current and retired_on is null)
                 - (select count(*) from outcomes where (entity, county, outcome) = (r.entity, r.county, 'added'))
from retired_land as r;

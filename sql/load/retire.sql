-- A building is retired if its county's newest complete edition, from any source, lacks it and is no older than it.

-- A file that names no county is of the one whose edition has a building near each of its own. Asking that of all
-- of them spares a file that reaches over the border.
create temp table presumed_counties on commit drop as
select d.id as dataset_id, (
    select min(e.county) from metraz._editions as e
    where not exists (
        select from metraz.source_footprints as f
        where f.dataset_id = d.id
          and not exists (select from metraz.source_footprints as listed
                          where listed.geom && st_expand(f.geom, 250) and listed.dataset_id = e.dataset_id
                            and listed.in_edition offset 0))
    ) as county
from metraz.datasets as d
where d.kind = 'bdot10k' and d.county = ''
  and (d.id in (select id from source_datasets) or exists (select from edited_counties)
       or exists (select from contested where entity = 'footprint'));
analyze presumed_counties;

-- Those that the edition itself brought need no look.
create temp table doubted on commit drop as
select key from contested where entity = 'footprint'
union
select f.key
from metraz.datasets as d
left join metraz._editions as e using (county),
lateral (select key, in_edition, retired_on from metraz.source_footprints where dataset_id = d.id offset 0) as f
where d.kind = 'bdot10k' and d.county in (select county from edited_counties)
  and (f.retired_on is not null or not (f.in_edition and d.id = e.dataset_id) and e.dataset_id is not null)
union
select f.key
from presumed_counties as p,
lateral (select key, retired_on from metraz.source_footprints where dataset_id = p.dataset_id offset 0) as f
where p.county is not null or f.retired_on is not null;
analyze doubted;

create temp table verdicts on commit drop as
select doubted.key, said.county, said.retired_on as was_retired_on,
       case when e.dataset_id is not null and e.dataset_id <> all (said.in_editions) and doubted.key <> all (e.unreadable_keys)
             and (said.version > e.version) is not true
            then coalesce(said.retired_on, current_date) end as retired_on
from doubted,
lateral (
    select coalesce((array_agg(f.county order by is_current desc, version desc nulls last, f.county)
                     filter (where f.county <> ''))[1], min(p.county)) as county,
           coalesce(array_agg(dataset_id) filter (where in_edition), '{}') as in_editions, min(retired_on) as retired_on,
           max(version) filter (where version < localtimestamp + interval '1 day') as version
    from metraz.source_footprints as f left join presumed_counties as p using (dataset_id) where key = doubted.key
) as said
left join metraz._editions as e using (county);
analyze verdicts;

create temp table retiring_datasets (dataset_id bigint) on commit drop;

with flipped as (
    update metraz.source_footprints as f set retired_on = v.retired_on
    from verdicts as v where f.key = v.key and f.retired_on is distinct from v.retired_on
    returning f.key, f.geom, f.dataset_id
), noted as (
    insert into retiring_datasets select distinct dataset_id from flipped
)
insert into touched (key, geom, is_official_footprint) select key, geom, true from flipped;

-- An edition also decides whether a model that has no footprint still stands.
insert into touched (key, geom)
select m.key, m.geom
from (select distinct county from edited_counties where is_new_edition) as edited,
lateral (
    select key, geom from metraz.source_models
    where dataset_id = any (array(select id from metraz.datasets where county = edited.county and kind like 'lod_'))
) as m
where not exists (select from metraz.source_footprints as f where f.key = m.key offset 0);

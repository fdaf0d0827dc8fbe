-- For one entity of land: marks the statements that choose.sql chose, and retires what its county's edition lacks.

with flipped as (
    update {stored} set is_current = not is_current
    where id = any (array(select id from rechosen where entity = {entity}))
    returning id, key, source_id, county, geom
)
insert into touched_land (entity, id, key, source_id, county, geom) select {entity}, id, key, source_id, county, geom from flipped;

-- Exports carry no dates, so a feature stands if the edition loaded last lists it, or any source loaded since.
with doubted as materialized (
    select held.id, held.key, held.retired_on, e.load_id as edition_load_id, e.unreadable_keys
    from metraz.datasets as d
    left join metraz._all_editions as e using (kind, county),
    lateral (select id, key, is_listed, retired_on from {stored} where dataset_id = d.id offset 0) as held
    where d.kind = {kind} and d.county in (select county from source_datasets where kind = {kind})
      and (held.retired_on is not null or not held.is_listed or d.load_id < e.load_id)
), judged as materialized (
    select id, case when edition_load_id is not null and key <> all (unreadable_keys) and not exists (
                   select from {stored} as other join metraz.datasets as d on d.id = other.dataset_id
                   where other.key = doubted.key and other.is_listed and d.load_id >= edition_load_id offset 0)
               then coalesce(retired_on, current_date) end as retired_on
    from doubted
), flipped as (
    update {stored} as held set retired_on = judged.retired_on
    from judged where held.id = judged.id and held.retired_on is distinct from judged.retired_on
    returning held.id, held.key, held.source_id, held.county, held.geom, held.dataset_id, held.retired_on
), noted as (
    insert into retiring_datasets select distinct dataset_id from flipped
), counted as (
    insert into retired_land
    select {entity}, {kind}, county, count(distinct key) from flipped where retired_on is not null group by county
)
insert into touched_land (entity, id, key, source_id, county, geom) select {entity}, id, key, source_id, county, geom from flipped;

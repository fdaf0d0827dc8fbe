-- Of the statements under each contested key, marks the one to believe: the newest, and then the later loaded.
-- A transaction's is chosen when it is derived.

analyze contested;

create temp table rechosen on commit drop as
select entity, id
from (select s.entity, s.id, s.is_current,
             row_number() over (partition by s.entity, s.key, s.lod
                                order by s.version desc nulls last, s.rank desc, d.load_id desc) = 1 as is_best
      from (select distinct entity, key from contested where entity <> 'transaction') as c,
           lateral (select * from metraz._statements where (entity, key) = (c.entity, c.key) offset 0) as s
      join metraz.datasets as d on d.id = s.dataset_id) as ranked
where is_best <> is_current;

with flipped as (
    update metraz.source_footprints set is_current = not is_current
    where id = any (array(select id from rechosen where entity = 'footprint'))
    returning key, geom
)
insert into touched (key, geom, is_official_footprint) select key, geom, true from flipped;

with flipped as (
    update metraz.source_models set is_current = not is_current
    where id = any (array(select id from rechosen where entity = 'model'))
    returning key, geom
)
insert into touched (key, geom) table flipped;

insert into stale_transactions select key from contested where entity = 'transaction';

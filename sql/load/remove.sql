-- Deletes the withdrawn statements, and notes what they bore on.

analyze withdrawn;

with gone as (
    delete from metraz.source_footprints where id = any (array(select id from withdrawn where entity = 'footprint'))
    returning key, geom, is_official
), rivalled as (
    insert into contested select 'footprint', key from gone where is_official
)
insert into touched (key, geom, is_official_footprint) table gone;

with gone as (
    delete from metraz.source_models where id = any (array(select id from withdrawn where entity = 'model'))
    returning key, geom, is_official
), rivalled as (
    insert into contested select 'model', key from gone where is_official
)
insert into touched (key, geom) select key, geom from gone;

-- No foreign key does this, since one would double the time of an insert.
with properties as (
    delete from metraz.source_properties
    where transaction_id = any (array(select id from withdrawn where entity = 'transaction'))
    returning id
), objects as (
    delete from metraz.source_objects where property_id = any (array(table properties))
    returning cadastral_id, st_dimension(geom) = 2 as has_outline
)
insert into touched_outlines select distinct cadastral_id from objects where has_outline;

with gone as (
    delete from metraz.source_transactions where id = any (array(select id from withdrawn where entity = 'transaction'))
    returning key
)
insert into stale_transactions table gone;

delete from metraz.datasets as d
where d.source in ((select source from this_load), '0.2.0')
  and not exists (select from metraz._statements where dataset_id = d.id offset 0);

-- Marks everything in the datasets of one county as out of date.

create temp table county_datasets on commit drop as
select id from metraz.datasets where county = current_setting('metraz.county');

insert into touched (key, is_official_footprint)
select distinct key, true from metraz._statements
where dataset_id = any (array(table county_datasets)) and entity <> 'transaction';

insert into stale_transactions
select key from metraz.source_transactions where dataset_id = any (array(table county_datasets));

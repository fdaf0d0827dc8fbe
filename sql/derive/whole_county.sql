-- Marks everything in the datasets of one county as out of date.

create temp table county_datasets on commit drop as
select id from metraz.datasets where coalesce(county, '') = current_setting('metraz.county');
analyze county_datasets;

insert into touched (key, is_footprint)
select key, true from metraz.source_footprints where dataset_id in (table county_datasets)
union select key, true from metraz.source_models where dataset_id in (table county_datasets);

insert into stale_transactions select id from metraz.source_transactions where dataset_id in (table county_datasets);

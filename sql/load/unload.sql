-- Withdraws all that one source said.

create temp table source_datasets on commit drop as
select d.* from metraz.datasets as d join this_load using (source);

insert into withdrawn
select entity, id from metraz._statements where dataset_id = any (array(select id from source_datasets));

insert into edited_counties select county, edition_version is not null from source_datasets where kind = 'bdot10k';

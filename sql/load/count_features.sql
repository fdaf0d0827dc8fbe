-- Counts again the datasets that this change may have altered, so that `metraz status` need not count the country.

update metraz.datasets as d
set features = (select count(*) from metraz._statements where dataset_id = d.id and retired_on is null)
where d.source in ((select source from this_load), '0.2.0') or d.id in (select dataset_id from retiring_datasets);

-- Being loaded last gives a source precedence, so what it shares with other sources is decided again.

-- Its earlier statements that this load did not repeat, and that lost a tie.
insert into contested
select entity, key from metraz._statements
where dataset_id = any (array(select id from source_datasets where kind not in ('rcn', 'sales'))) and not is_current;

insert into contested
select 'transaction', t.key
from metraz.source_transactions as t join metraz.derived_transactions as chosen using (key)
where t.dataset_id = any (array(select id from source_datasets where kind = 'rcn'))
  and exists (select from metraz.datasets where kind = 'rcn' and county = t.county and id <> t.dataset_id)
  and chosen.dataset_id <> t.dataset_id and chosen.version is not distinct from t.version
  and t.digest <> (select digest from metraz.source_transactions where key = t.key and dataset_id = chosen.dataset_id limit 1);

-- A user's buildings share no keys, and meet other sources' by their place.
insert into touched (key, geom)
select s.key, s.geom from metraz._statements as s
where s.dataset_id = any (array(select id from source_datasets where kind <> 'sales' and (not is_official or county = '')))
  and not s.is_official and exists (
      select from metraz._statements as other
      where other.geom && s.geom and not other.is_official and other.dataset_id <> all (array(select id from source_datasets))
        and exists (select from metraz.datasets where kind <> 'sales' and not is_official
                                                  and source <> (select source from this_load)));

insert into stale_counties
select distinct county from metraz.derived_sales
where is_own and dataset_id = any (array(select id from source_datasets where kind = 'sales'));

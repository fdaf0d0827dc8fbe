-- Refits each price model of a county whose usable sales, or the code that fits them, have changed.

-- A sum does not depend on the order of the sales.
create temp table changed_markets on commit drop as
select county, segment, market.digest
from (select stale.county, segment,
             md5(concat((select digest from metraz.derived_by where stage = 'fit prices'), hashes)) as digest
      from (select distinct county from stale_markets) as stale,
           lateral (select segment, sum(hashtextextended(md5(array_send(facts)), 0)) as hashes
                    from metraz._market where county = stale.county and geom is not null and segment is not null
                    group by segment) as sales) as market
full join (select * from metraz.price_models where county in (table stale_markets)) as stored using (county, segment)
where market.digest is distinct from stored.digest;

delete from metraz.price_models where (county, segment) in (select county, segment from changed_markets);

insert into metraz.price_models (
    county, segment, model, method, sales, first_sale, last_sale, least_area_m2, most_area_m2, categories, digest, fitted_at)
select fit.county, fit.segment, model, method, sales, first_sale, last_sale, least_area_m2, most_area_m2, categories,
       changed.digest, now()
from changed_markets as changed, metraz._fit_prices(changed.county, changed.segment, 'infinity', '{}') as fit;

-- Refits the price model of each county whose usable sales, or the code that fits them, have changed.

create temp table changed_markets on commit drop as
select county, digest
from (select distinct county from stale_counties) as stale,
lateral (select md5(concat((select digest from metraz.derived_by where stage = 'fit prices'),
                           string_agg(sale, '' order by sale))) as digest
         from (select md5(record_send(row(sold_on, x, y, log_area, log_plot, log_price, log_area_spread))) as sale
               from metraz._market where county = stale.county) as sales) as market
where digest is distinct from (select digest from metraz.price_models where county = stale.county);

delete from metraz.price_models where county in (select county from changed_markets);

insert into metraz.price_models (county, model, method, sales, first_sale, last_sale, least_area_m2, most_area_m2, digest, fitted_at)
select fit.county, model, method, sales, first_sale, last_sale, least_area_m2, most_area_m2, changed.digest, fitted_at
from changed_markets as changed, metraz._fit_prices(changed.county, 'infinity', '{}') as fit;

-- Counts the changed counties again, so that `metraz status` need not count the country.

insert into recounted_counties select county from stale_markets union select county from height_counties;

delete from metraz.county_totals where county in (table recounted_counties);

insert into metraz.county_totals (
    county, buildings, heights, inferred, estimates, transactions, house_sales, priced, estimated_sales, latest_sale,
    flat_sales, plot_sales)
select changed.county, buildings, heights, inferred, estimates, transactions, house_sales, priced, estimated_sales, latest_sale,
       flat_sales, plot_sales
from (select distinct county from recounted_counties) as changed,
lateral (select count(*) as buildings, count(*) filter (where height_source <> 'inferred') as heights,
                count(*) filter (where height_source = 'inferred') as inferred, count(model_area_m2) as estimates
         from metraz.derived_buildings where county = changed.county) as b,
lateral (select count(*) as transactions from metraz.derived_transactions where county = changed.county and not is_own) as t,
lateral (select count(*) as house_sales, count(price) as priced,
                count(*) filter (where usable_area_source = 'estimate') as estimated_sales,
                max(sold_on) filter (where not flags && '{impossible_date}') as latest_sale
         from metraz._sold_houses where county = changed.county and not is_repeat) as s,
lateral (select count(*) filter (where kind = 'flat') as flat_sales, count(*) filter (where kind = 'plot') as plot_sales
         from metraz.derived_sales where county = changed.county) as others;

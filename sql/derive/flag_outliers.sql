-- Marks the unit prices that lie far from their market's, by the rule of outliers.sql.
-- New flats and each kind of plot are judged apart.
-- A sale's market is its square of 2 km in its two years. With under 30 open-market sales there, it is the county in those
-- years, and failing that, the county.

create temp table unit_prices on commit drop as
select s.id, s.is_outlier, ln(s.compared_price::float8 / s.area_m2) as log_price,
       s.duplicate_of is null and s.excluded_because is null and not metraz._on_special_terms(s.transaction_kind)
       and not metraz._lacks_price(s.flags, s.compared_price) as is_evidence,
       hashtextextended(county.name, 0) as in_county, hashtextextended(county.name, period.number) as in_period,
       hashtextextended(concat_ws(' ', county.name, floor(st_x(s.geom) / 2000), floor(st_y(s.geom) / 2000), 'square'),
                        period.number) as in_square
from (select distinct county from stale_markets) as stale,
     lateral (select id, is_outlier, coalesce(compared_price, price) as compared_price, area_m2, duplicate_of, excluded_because,
                     transaction_kind, flags, geom, sold_on, kind, plot_kind, market
              from metraz._sales where county = stale.county and coalesce(compared_price, price) > 0 and area_m2 > 0 offset 0) as s,
     lateral (select concat_ws(' ', stale.county, s.kind, s.plot_kind, s.kind = 'flat' and s.market is not distinct from 'primary') as name) as county,
     lateral (select coalesce(date_part('year', s.sold_on)::int / 2, 0) + 1 as number) as period;
analyze unit_prices;

create temp table usual_prices on commit drop as
select market, usual.median, usual.reach
from (select market, array_agg(log_price) as log_prices
      from unit_prices, unnest(array[in_square, in_period, in_county]) as market
      where is_evidence group by market having count(*) >= 30 or market = min(in_county)) as markets,
     metraz._usual_prices(log_prices) as usual;
analyze usual_prices;

with judged as materialized (
    select s.id, s.is_outlier as was_outlier,
           metraz._is_outlier(s.log_price, coalesce(square.median, period.median, county.median),
                              coalesce(square.reach, period.reach, county.reach)) as is_outlier
    from unit_prices as s
    left join usual_prices as square on square.market = s.in_square
    left join usual_prices as period on period.market = s.in_period
    left join usual_prices as county on county.market = s.in_county
)
update metraz.derived_sales as s set is_outlier = not s.is_outlier
where s.id = any (array(select id from judged where is_outlier <> was_outlier));

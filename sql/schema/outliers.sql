-- Prices that lie too far from their market's, for any kind of property. Prices are logarithms of unit prices.

-- One row: a market's median price, and how far from it a usual price may lie. That is 2.5 standard deviations, each
-- taken as 1.4826 median absolute deviations, and at least a factor of 1.8. Under four prices, the reach is NULL.
create or replace function metraz._usual_prices(log_prices float8[]) returns table (median float8, reach float8)
immutable parallel safe rows 1
begin atomic
    select median, case when count(price) >= 4 then greatest(
               ln(1.8), 2.5 * 1.4826 * percentile_cont(0.5) within group (order by abs(price - median))) end
    from (select percentile_cont(0.5) within group (order by price) as median from unnest(log_prices) as price) as middle
    left join unnest(log_prices) as price on true
    group by median;
end;

-- False where the market is too small to tell.
create or replace function metraz._is_outlier(log_price float8, median float8, reach float8) returns boolean
immutable parallel safe
return (abs(log_price - median) > reach) is true;

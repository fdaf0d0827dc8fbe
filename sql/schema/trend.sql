-- How a market's prices move in time, for any kind of property. A slope is the change of log unit price in a year.

-- One row. Least squares of log unit price on time, holding size fixed, since larger houses sell for less a metre.
-- Each developer's batch has a level of its own, or a dear one that sold later would pass for a rise. Other sales are batch 0.
-- The slope is applied only if its 95% interval excludes zero. It takes 12 sales over about half a year.
create or replace function metraz._trend(log_prices float8[], years float8[], log_areas float8[], batches bigint[])
returns table (slope float8, low float8, high float8, applied float8, sales int)
immutable parallel safe rows 1
begin atomic
    with sales as (
        select * from unnest(log_prices, years, log_areas, batches) as sale (price, year, area, batch)
    ), levels as (
        select batch, avg(price) as price, avg(year) as year, avg(area) as area from sales group by batch
    ), sample as (
        select s.price - l.price as price, s.year - l.year as year, s.area - l.area as area
        from sales as s join levels as l using (batch)
    ), apart_from_size as (
        select price - coalesce(by_price, 0) * area as price, year - coalesce(by_year, 0) * area as year
        from sample left join (
            select regr_slope(price, area) as by_price, regr_slope(year, area) as by_year
            from sample having stddev_pop(area) > 0.01) as size on true
    ), fit as (
        select count(*)::int as sales, count(*) - 2.0 - (select count(*) from levels) as freedom,
               case when count(*) - (select count(*) from levels) >= 11 and stddev_pop(year) > 0.1
                    then regr_slope(price, year) end as slope,
               regr_syy(price, year) / nullif(regr_sxx(price, year), 0) as ratio
        from apart_from_size
    ), bounded as (
        -- The first factor is Student's 97.5% point, to within 0.002 from nine degrees of freedom.
        select *, case when slope is not null then (1.96 + 2.37 / freedom + 3.1 / freedom ^ 2)
                       * sqrt(greatest(ratio - slope ^ 2, 0) / freedom) end as margin
        from fit
    )
    select slope, slope - margin, slope + margin, case when abs(slope) > margin then slope else 0 end, sales
    from bounded;
end;

create or replace function metraz._pct_per_year(slope float8) returns float8
immutable parallel safe
return 100 * (exp(slope) - 1);

-- A sale's price for a square metre, brought from its own day to on_date.
create or replace function metraz._adjusted_price_per_m2(
    net_price numeric, area_m2 float8, sold_on date, on_date date, slope float8
) returns numeric
immutable parallel safe
return round(net_price / area_m2::numeric * exp(slope * (on_date - sold_on) / 365.25)::numeric, 2);

create or replace function metraz._years(day date) returns float8
immutable parallel safe
return (day - '2000-01-01'::date) / 365.25::float8;

-- The sales that a county's price model learns from: ordinary terms, ownership, and a price net of VAT.
-- The limit bounds the fit's memory.
create or replace function metraz._market_sales(county text)
returns table (sold_on date, x float8, y float8, log_area float8, log_plot float8, years float8, log_price float8,
               log_area_spread float8)
stable parallel safe
begin atomic
    with newest as (
        select s.sold_on, st_x(s.geom) as x, st_y(s.geom) as y, ln(s.usable_area_m2) as log_area, ln(s.plot_area_m2),
               metraz._years(s.sold_on), ln(net_price::float8) as log_price,
               metraz._log_area_spread(s.usable_area_low_m2, s.usable_area_high_m2)
        from metraz.house_sales as s, lateral (select metraz._net_price(s.price, s.market, s.vat) as net_price) as net
        where coalesce(s.county, '') = _market_sales.county and s.geom is not null and s.usable_area_m2 > 0
          and net_price > 0 and not s.flags && '{no_date, impossible_date, token_price, duplicate}'
          and s.excluded_because is null and coalesce(s.transaction_kind, 'open_market') = 'open_market'
          and metraz._in_usufruct(s.property_right) is not true
        order by s.sold_on desc, x, y, log_price, log_area
        limit 30000
    )
    select * from newest order by sold_on, x, y, log_price, log_area;
end;

-- Among many counties the planner would sort all of one county's sales, and not read the nearest from the index.
create or replace function metraz.estimate_price(
    location geometry,
    usable_area_m2 float8,
    plot_area_m2 float8 default null,
    on_date date default current_date,
    out low float8, out estimate float8, out high float8, out note text, out base_price float8,
    out area_factor float8, out plot_factor float8, out location_factor float8, out date_factor float8,
    out neighbours_factor float8, out line_estimate float8, out method text, out sales int, out county text
)
language plpgsql stable parallel safe set search_path from current set jit = off set enable_sort = off as $$
#variable_conflict use_variable
declare
    here constant geometry := st_pointonsurface(metraz._here(location));
    fitted metraz.price_models;
begin
    if 0 in (usable_area_m2, plot_area_m2) then
        perform _metraz_refuse(case when usable_area_m2 = 0 then 'usable_area_m2' else 'plot_area_m2' end, 'more than zero', '0');
    end if;
    perform _metraz_size(usable_area_m2, 'usable_area_m2'), _metraz_size(plot_area_m2, 'plot_area_m2');
    on_date := coalesce(on_date, current_date);

    select m.* into fitted
    from metraz.price_models as m
    where m.county = (
        select mode() within group (order by nearest.county)
        from (select r.county from metraz.price_residuals as r
              where st_dwithin(r.geom, here, 5000) order by r.geom <-> here limit 9) as nearest);
    note := case
        when here is null or st_isempty(here) or usable_area_m2 is null then 'the location or the usable area is unknown'
        when fitted.county is not null then case
            when usable_area_m2 not between fitted.least_area_m2 / 2 and fitted.most_area_m2 * 2
            then 'no sale here is near this size'
            when on_date not between fitted.first_sale - 365 and fitted.last_sale + 5 * 365
            then 'no sale here is near this date'
        end
        when exists (select from metraz.derived_sales as s where st_dwithin(s.geom, here, 5000))
        then 'there are too few usable sales here: it takes 12 in the county'
        else 'there is no sale within 5 km'
    end;
    if note is not null then
        return;
    end if;

    -- Neighbours are sales up to the valuation date, and never the house's own.
    select round(p.low), round(p.estimate), round(p.high), round(p.base_price), p.area_factor, p.plot_factor,
           p.location_factor, p.date_factor, p.neighbours_factor, round(p.line_estimate)
    into low, estimate, high, base_price, area_factor, plot_factor, location_factor, date_factor, neighbours_factor,
         line_estimate
    from _metraz_price(
        fitted.model, array[st_x(here), st_y(here), ln(usable_area_m2), ln(plot_area_m2), metraz._years(on_date)],
        array(select array[r.geom <-> here, r.log_area, r.log_plot, r.residual]
              from metraz.price_residuals as r
              where r.county = fitted.county and r.sold_on <= greatest(on_date, fitted.first_sale)
                and r.geom <-> here > 1 and st_dwithin(r.geom, here, 100000)
              order by r.geom <-> here limit 40)) as p;
    method := fitted.method;
    sales := fitted.sales;
    county := nullif(fitted.county, '');
    note := case
        when on_date > fitted.last_sale + 2 * 365 then 'the latest sale is over two years before this date'
        when on_date < fitted.last_sale then 'the model has also seen sales made after this date'
    end;
end $$;

comment on function metraz.estimate_price is
'The price in złoty of a house with its plot (areas in m²), net of VAT, on on_date, with a 90% interval. estimate is '
'base_price times the '
'five factors; line_estimate is the straight line of price on area. plot_area_m2 may be NULL. With too few sales, or '
'far from any in place, size or time, the numbers are NULL and note says why.';

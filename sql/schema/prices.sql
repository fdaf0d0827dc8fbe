create or replace function metraz._years(day date) returns float8
immutable parallel safe
return (day - '2000-01-01'::date) / 365.25::float8;

-- The sales that price models learn from: ordinary terms, ownership, and a price net of VAT.
create or replace view metraz._market as
select s.id, s.county, s.sold_on, s.geom, st_x(s.geom) as x, st_y(s.geom) as y, ln(s.usable_area_m2) as log_area,
       ln(s.plot_area_m2) as log_plot, metraz._years(s.sold_on) as years,
       ln(metraz._net_price(s.price, s.market, s.vat)::float8) as log_price,
       metraz._log_area_spread(s.usable_area_low_m2, s.usable_area_high_m2) as log_area_spread
from metraz.derived_sales as s
where s.geom is not null and s.usable_area_m2 > 0 and s.duplicate_of is null and not s.is_repeat
  and not metraz._lacks_date(s.flags) and not metraz._lacks_price(s.flags, metraz._net_price(s.price, s.market, s.vat))
  and s.excluded_because is null
  and not metraz._on_special_terms(s.transaction_kind) and metraz._in_usufruct(s.property_right) is not true;

-- Those of one fit, oldest first. The limit bounds its memory.
create or replace function metraz._market_sales(county text, until date, without bigint[]) returns setof metraz._market
stable parallel safe
begin atomic
    select * from (
        select * from metraz._market as s
        where s.county = _market_sales.county and s.sold_on <= until and s.id not in (select unnest(without))
        order by sold_on desc, x, y, log_price, log_area limit 30000
    ) as newest
    order by sold_on, x, y, log_price, log_area;
end;

-- No row with under 12 sales.
create or replace function metraz._fit_prices(county text, until date, without bigint[]) returns setof metraz.price_models
stable parallel safe rows 1 set enable_sort = on
begin atomic
    select county, fit.model, fit.method, sales, first_sale, last_sale, least_area_m2, most_area_m2, '', now()
    from (select count(*)::int as sales, min(sold_on) as first_sale, max(sold_on) as last_sale,
                 exp(min(log_area)) as least_area_m2, exp(max(log_area)) as most_area_m2, array_agg(x) as x,
                 array_agg(y) as y, array_agg(log_area) as log_area, array_agg(log_plot) as log_plot,
                 array_agg(years) as years, array_agg(log_price) as log_price, array_agg(log_area_spread) as spread
          from metraz._market_sales(county, until, without) having count(*) >= 12) as market,
         _metraz_fit_prices(x, y, log_area, log_plot, years, log_price, spread) as fit;
end;

-- The model that knows no price paid after on_date, and none of the sales in `own`. That is the county's stored one,
-- if it never saw any; otherwise one is fitted now, and the connection remembers it. All NULL if there is none.
create or replace function metraz._price_model(here geometry, on_date date, own bigint[]) returns metraz.price_models
language plpgsql stable parallel safe set search_path from current set jit = off set enable_sort = off as $$
#variable_conflict use_variable
declare
    stored metraz.price_models;
    seen_own bigint[];
    key text;
begin
    select m.* into stored
    from metraz.price_models as m
    where m.county = (
        select mode() within group (order by nearest.county)
        from (select s.county from metraz._market as s
              where st_dwithin(s.geom, here, 5000) and s.sold_on <= on_date and s.id not in (select unnest(own))
              order by s.geom <-> here limit 9) as nearest);
    seen_own := array(select s.id from metraz._market as s
                      where s.id = any (own) and s.county = stored.county and s.sold_on <= on_date order by s.id);
    if stored.county is null or (on_date >= stored.last_sale and seen_own = '{}') then
        return stored;
    end if;
    key := concat_ws(' ', stored.county, stored.digest, least(on_date, stored.last_sale), md5(seen_own::text));
    return coalesce(
        _metraz_recall(key),
        _metraz_remember(key, (select fit::text from metraz._fit_prices(stored.county, on_date, seen_own) as fit))
    )::metraz.price_models;
end $$;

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
    own constant bigint[] := metraz._own_sales(here);
    fitted metraz.price_models;
begin
    if 0 in (usable_area_m2, plot_area_m2) then
        perform _metraz_refuse(case when usable_area_m2 = 0 then 'usable_area_m2' else 'plot_area_m2' end, 'more than zero', '0');
    end if;
    perform _metraz_size(usable_area_m2, 'usable_area_m2'), _metraz_size(plot_area_m2, 'plot_area_m2');
    on_date := coalesce(on_date, current_date);

    fitted := metraz._price_model(here, on_date, own);
    note := case
        when here is null or st_isempty(here) or usable_area_m2 is null then 'the location or the usable area is unknown'
        when fitted.county is not null then case
            when usable_area_m2 not between fitted.least_area_m2 / 2 and fitted.most_area_m2 * 2
            then 'no sale here is near this size'
            when on_date > fitted.last_sale + 5 * 365 then 'no sale here is near this date'
        end
        when exists (select from metraz.derived_sales as s where st_dwithin(s.geom, here, 5000))
        then 'there are too few usable sales here: it takes 12 in the county'
        else 'there is no sale within 5 km'
    end;
    if note is not null then
        return;
    end if;

    select round(p.low), round(p.estimate), round(p.high), round(p.base_price), p.area_factor, p.plot_factor,
           p.location_factor, p.date_factor, p.neighbours_factor, round(p.line_estimate)
    into low, estimate, high, base_price, area_factor, plot_factor, location_factor, date_factor, neighbours_factor,
         line_estimate
    from _metraz_price(
        fitted.model, array[st_x(here), st_y(here), ln(usable_area_m2), ln(plot_area_m2), metraz._years(on_date)],
        array(select array[s.geom <-> here, s.log_price, s.x, s.y, s.log_area, s.log_plot, s.years]
              from metraz._market as s
              where s.county = fitted.county and s.sold_on between fitted.first_sale and on_date
                and s.id not in (select unnest(own)) and st_dwithin(s.geom, here, 100000)
              order by s.geom <-> here limit 40)) as p;
    method := fitted.method;
    sales := fitted.sales;
    county := nullif(fitted.county, '');
    note := case when on_date > fitted.last_sale + 2 * 365 then 'the latest sale is over two years before this date' end;
end $$;

comment on function metraz.estimate_price is
'The price in złoty of a house with its plot (areas in m²), net of VAT, on on_date, with a 90% interval. estimate is '
'base_price times the five factors; line_estimate is the straight line of price on area. plot_area_m2 may be NULL. With too few sales, or '
'far from any in place, size or time, the numbers are NULL and note says why. Neither the house''s own prices nor any '
'paid after on_date count, so for a sold house or a past date the model is fitted anew, which takes up to a second.';

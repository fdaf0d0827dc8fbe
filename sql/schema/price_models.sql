-- The sales that price models learn from, and fitting and finding those models. Each county has one for each segment of
-- its market: house, flat, plot and farmland.

create or replace function metraz._years(day date) returns float8
immutable parallel safe
return (day - '2000-01-01'::date) / 365.25::float8;

-- A flat's market, or the place of a plot's kind in their list.
create or replace function metraz._category(kind text, market text, plot_kind text) returns int
immutable parallel safe
return case when kind = 'plot' then array_position(metraz._plot_kinds(), plot_kind) - 1 else (kind = 'flat' and market is not distinct from 'primary')::int end;

-- In the order of `Sales` in metraz_core.
create or replace function metraz._price_facts(
    geom geometry, area_m2 float8, plot_m2 float8, day date, floor int, rooms int, storeys float8, category int,
    price numeric default null, log_area_spread float8 default 0
) returns float8[]
immutable parallel safe
return array[st_x(geom), st_y(geom), ln(area_m2), ln(plot_m2), metraz._years(day), ln(metraz._floor_from_ground(floor)),
             ln(rooms), ln(storeys), category, ln(price::float8), log_area_spread];

-- Ordinary terms, ownership, and a price for the property alone whose VAT is known.
create or replace view metraz._market as
select s.id, s.kind, s.county, s.sold_on, s.geom, s.area_m2, metraz._category(s.kind, s.market, s.plot_kind) as category,
       case when s.kind = 'plot' then metraz._land_segment(s.plot_kind) else s.kind end as segment,
       metraz._price_facts(
           s.geom, s.area_m2, s.plot_m2, s.sold_on, s.floor, s.rooms, case when s.kind = 'flat' then s.storeys end,
           metraz._category(s.kind, s.market, s.plot_kind), s.compared_price,
           coalesce(metraz._log_area_spread(s.usable_area_low_m2, s.usable_area_high_m2), 0)) as facts,
       s.market, s.plot_kind, s.compared_price, s.is_outlier
from metraz._sales as s
where s.area_m2 > 0 and s.duplicate_of is null and s.excluded_because is null
  and not metraz._lacks_date(s.flags) and not metraz._lacks_price(s.flags, s.net_price)
  and not s.flags && '{with_extras, with_buildings}'
  and not metraz._on_special_terms(s.transaction_kind) and (s.kind = 'flat' or metraz._in_usufruct(s.property_right) is not true);

-- Those of one fit, oldest first. The limit bounds its memory.
create or replace function metraz._market_sales(county text, segment text, until date, without bigint[]) returns setof metraz._market
stable parallel safe
begin atomic
    select * from (
        select * from metraz._market as s
        where (s.county, s.segment) = (_market_sales.county, _market_sales.segment) and s.geom is not null and s.sold_on <= until
          and s.id not in (select unnest(without))
        order by sold_on desc, facts limit 40000
    ) as newest
    order by sold_on, facts;
end;

-- Those around a place, nearest first. metraz_core.neighbours takes as many from one building.
create or replace function metraz._market_near(segment text, here geometry, reach_m float8, sold_from date, until date, without bigint[])
returns setof metraz._market
stable parallel safe
begin atomic
    select s.*
    from metraz._sales_near(case when segment = 'farmland' then 'plot' else segment end, here, reach_m, sold_from, until, 24, null, false) as near,
         lateral (select * from metraz._market where id = near.id offset 0) as s
    where near.distance_m <= reach_m and near.id <> all (without) and s.segment = _market_near.segment;
end;

-- No row with under 12 sales.
create or replace function metraz._fit_prices(asked_county text, asked_segment text, until date, without bigint[])
returns table (county text, segment text, model text, method text, sales int, first_sale date, last_sale date,
               least_area_m2 float8, most_area_m2 float8, categories int[])
stable parallel safe rows 1 set enable_sort = on
begin atomic
    with sold as materialized (select * from metraz._market_sales(asked_county, asked_segment, until, without))
    select asked_county, asked_segment, fit.model, fit.method, sales, first_sale, last_sale, least_area_m2, most_area_m2,
           array(select category from sold group by category having count(*) >= 5 order by category)
    from (select count(*)::int as sales, min(sold_on) as first_sale, max(sold_on) as last_sale, min(area_m2) as least_area_m2,
                 max(area_m2) as most_area_m2, array_agg(facts) as facts
          from sold having count(*) >= 12) as market,
         _metraz_fit_prices(asked_segment, facts) as fit;
end;

-- The model that knows no price paid after on_date, and none of the sales in `own`. That is the county's stored one,
-- if it never saw any; otherwise one is fitted now, and the connection remembers it. All NULL if there is none.
create or replace function metraz._price_model(segment text, here geometry, on_date date, own bigint[]) returns metraz.price_models
language plpgsql stable parallel safe set search_path from current
set jit = off set enable_sort = off set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_variable
declare
    stored metraz.price_models;
    seen_own bigint[];
    key text;
begin
    select m.* into stored
    from metraz.price_models as m
    where m.segment = segment and m.county = (
        select mode() within group (order by nearest.county)
        from (select s.county from metraz._market_near(segment, here, 5000, '1950-01-01', on_date, own) as s limit 9) as nearest);
    -- One flat among thousands does not move the splines, and is kept out of its neighbours as any own sale is.
    seen_own := array(select s.id from metraz._market as s
                      where s.id = any (own) and s.county = stored.county and s.sold_on <= on_date
                        and (segment <> 'flat' or stored.sales < 2000) order by s.id);
    if stored.county is null or (on_date >= stored.last_sale and seen_own = '{}') then
        return stored;
    end if;
    key := concat_ws(' ', stored.county, segment, stored.digest, least(on_date, stored.last_sale), md5(seen_own::text));
    return json_populate_record(null::metraz.price_models, coalesce(
        _metraz_recall(key),
        _metraz_remember(key, (select to_json(fit)::text from metraz._fit_prices(stored.county, segment, on_date, seen_own) as fit))
    )::json);
end $$;

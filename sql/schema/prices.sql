-- The price of a house, a flat or a plot, from its county's model.

-- `facts` is from _price_facts(). With no figure, note says why.
create or replace function metraz._price(
    segment text, here geometry, area_m2 float8, on_date date, category int, facts float8[], own bigint[],
    out low float8, out estimate float8, out high float8, out note text, out base_price float8, out factors jsonb,
    out line_estimate float8, out method text, out sales int, out county text
)
language plpgsql stable parallel safe set search_path from current
set jit = off set enable_sort = off set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_variable
declare
    fitted constant metraz.price_models := metraz._price_model(segment, here, on_date, own);
    priced record;
begin
    note := case
        when here is null or st_isempty(here) or area_m2 is null then 'the location or the area is unknown'
        when segment is null then 'such land has no market of its own'
        when fitted.county is not null then case
            when area_m2 not between fitted.least_area_m2 / 2 and fitted.most_area_m2 * 2 then 'no sale here is near this size'
            when on_date > fitted.last_sale + 5 * 365 then 'no sale here is near this date'
            when category <> all (fitted.categories) then 'too few sales here are of this market or zoning'
        end
        when exists (select from metraz.derived_sales as s
                     where st_dwithin(s.geom, here, 5000) and s.kind = replace(segment, 'farmland', 'plot'))
        then 'there are too few usable sales here: it takes 12 in the county'
        else 'there is no sale within 5 km'
    end;
    if note is not null then
        return;
    end if;

    -- As many neighbours as metraz_core.neighbours fits with.
    select * into priced from _metraz_price_of(fitted.model, facts, array(
        select s.facts from metraz._market_near(segment, here, 50000, fitted.first_sale, on_date, own) as s
        where s.county = fitted.county limit least(48, fitted.sales)));
    if priced.high > 25 * priced.low then
        note := 'the prices here scatter too widely';
        return;
    end if;
    select round(priced.low), round(priced.estimate), round(priced.high), round(priced.base_price), priced.factors,
           round(priced.line_estimate), fitted.method, fitted.sales, nullif(fitted.county, '')
    into low, estimate, high, base_price, factors, line_estimate, method, sales, county;
    note := case when on_date > fitted.last_sale + 2 * 365 then 'the latest sale is over two years before this date' end;
end $$;

create or replace function metraz.estimate_price(
    location geometry,
    usable_area_m2 float8,
    plot_area_m2 float8 default null,
    on_date date default current_date,
    out low float8, out estimate float8, out high float8, out note text, out base_price float8,
    out area_factor float8, out plot_factor float8, out location_factor float8, out date_factor float8,
    out neighbours_factor float8, out line_estimate float8, out method text, out sales int, out county text
)
language plpgsql stable parallel safe set search_path from current as $$
#variable_conflict use_variable
declare
    here constant geometry := st_pointonsurface(metraz._here(location));
    day constant date := coalesce(on_date, current_date);
begin
    perform metraz._check_area(usable_area_m2, 'usable_area_m2'), metraz._check_area(plot_area_m2, 'plot_area_m2');
    select p.low, p.estimate, p.high, p.note, p.base_price, p.factors ->> 'area', p.factors ->> 'plot', p.factors ->> 'location',
           p.factors ->> 'date', p.factors ->> 'neighbours', p.line_estimate, p.method, p.sales, p.county
    into low, estimate, high, note, base_price, area_factor, plot_factor, location_factor, date_factor, neighbours_factor,
         line_estimate, method, sales, county
    from metraz._price('house', here, usable_area_m2, day, 0,
                       metraz._price_facts(here, usable_area_m2, plot_area_m2, day, null, null, null, 0), metraz._own_sales(here)) as p;
end $$;

comment on function metraz.estimate_price is
'The price in złoty of a house with its plot (areas in m²), net of VAT, on on_date, with a 90% interval. estimate is '
'base_price times the five factors; line_estimate is the straight line of price on area. plot_area_m2 may be NULL. With too few sales, or '
'far from any in place, size or time, the numbers are NULL and note says why. Neither the house''s own prices nor any '
'paid after on_date count, so for a sold house or a past date the model is fitted anew, which takes up to two seconds.';

create or replace function metraz.estimate_flat_price(
    location geometry,
    usable_area_m2 float8,
    on_date date default current_date,
    rooms int default null,
    floor int default null,
    market text default null,
    flat text default null,
    storeys float8 default null,
    out low float8, out estimate float8, out high float8, out note text, out base_price float8,
    out area_factor float8, out floor_factor float8, out rooms_factor float8, out storeys_factor float8, out market_factor float8,
    out location_factor float8, out date_factor float8, out neighbours_factor float8, out line_estimate float8,
    out method text, out sales int, out county text, out priced_market text, out vat float8
)
language plpgsql stable parallel safe set search_path from current as $$
#variable_conflict use_variable
declare
    day constant date := coalesce(on_date, current_date);
    subject record;
    category int;
begin
    select * into subject from metraz._flat_subject(location, usable_area_m2, rooms, floor, flat,
                                                    coalesce(nullif(market, 'any'), 'auto'), null, day);
    if subject.in_market not in ('primary', 'secondary') then
        perform _metraz_refuse('market', 'secondary or primary', quote_literal(market));
    end if;
    priced_market := subject.in_market;
    category := metraz._category('flat', priced_market, null);
    storeys := coalesce(metraz._check_area(storeys, 'storeys'), subject.building_storeys);
    select p.low, p.estimate, p.high, p.note, p.base_price, p.factors ->> 'area', p.factors ->> 'floor', p.factors ->> 'rooms',
           p.factors ->> 'storeys', p.factors ->> 'category', p.factors ->> 'location', p.factors ->> 'date',
           p.factors ->> 'neighbours', p.line_estimate, p.method, p.sales, p.county
    into low, estimate, high, note, base_price, area_factor, floor_factor, rooms_factor, storeys_factor, market_factor,
         location_factor, date_factor, neighbours_factor, line_estimate, method, sales, county
    from metraz._price('flat', subject.here, usable_area_m2, day, category,
                       metraz._price_facts(subject.here, usable_area_m2, null, day, floor, rooms, storeys, category), subject.own) as p;
    vat := round(case when priced_market = 'primary' then metraz._statutory_vat(estimate::numeric, usable_area_m2) else 0 * estimate end);
end $$;

comment on function metraz.estimate_flat_price is
'The price in złoty that a buyer would pay for a flat on on_date, with a 90% interval. On the primary market that includes vat, '
'which a valuation must deduct. floor 1 is the ground floor. A NULL market is chosen as comparable_flats() does, and shown in '
'priced_market; flat and storeys are as there. estimate is base_price times the factors, of which neighbours_factor holds the '
'building''s own level. Otherwise as estimate_price(): the numbers are NULL where note says why.';

create or replace function metraz.estimate_plot_price(
    location geometry,
    plot_area_m2 float8,
    on_date date default current_date,
    zoning text default null,
    out low float8, out estimate float8, out high float8, out note text, out base_price float8,
    out area_factor float8, out zoning_factor float8,
    out location_factor float8, out date_factor float8, out neighbours_factor float8, out line_estimate float8,
    out method text, out sales int, out county text, out plot_kind text
)
language plpgsql stable parallel safe set search_path from current as $$
#variable_conflict use_variable
declare
    land constant geometry := metraz._here(location);
    here constant geometry := st_pointonsurface(land);
    day constant date := coalesce(on_date, current_date);
    category int;
begin
    plot_kind := metraz._kind_of_plot(land, metraz._check_area(plot_area_m2, 'plot_area_m2'), zoning, day);
    category := metraz._category('plot', null, plot_kind);
    select p.low, p.estimate, p.high, p.note, p.base_price, p.factors ->> 'area', p.factors ->> 'category',
           p.factors ->> 'location', p.factors ->> 'date', p.factors ->> 'neighbours', p.line_estimate, p.method, p.sales, p.county
    into low, estimate, high, note, base_price, area_factor, zoning_factor, location_factor, date_factor, neighbours_factor,
         line_estimate, method, sales, county
    from metraz._price(metraz._land_segment(plot_kind), here, plot_area_m2, day, category,
                       metraz._price_facts(here, plot_area_m2, null, day, null, null, null, category), metraz._own_plot_sales(land)) as p;
end $$;

comment on function metraz.estimate_plot_price is
'The price in złoty of bare land, net of VAT, on on_date, with a 90% interval. zoning is as for comparable_plots(), and plot_kind '
'shows what it was taken for. Farmland and forest have a model of their own, and roads and slivers none. Otherwise as '
'estimate_price(): the numbers are NULL where note says why.';

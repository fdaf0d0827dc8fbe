-- The analysis of a market: its sales, their prices by period and district, and an index.

-- The cadastral district (obręb) that starts an id.
create or replace function metraz._district_id(cadastral_id text) returns text
immutable parallel safe
return case when metraz._county_in(cadastral_id) is not null then left(cadastral_id, 13) end;

-- That of a sale's ids, or else of the parcel under it.
create or replace function metraz._district_of(cadastral_id text, parcel_ids text[], geom geometry) returns text
stable parallel safe
return coalesce(metraz._district_id(coalesce(cadastral_id, parcel_ids[1])), metraz._district_id((metraz._parcels_under(geom))[1]));

create or replace function metraz._district_name(district_id text) returns text
stable strict parallel safe set enable_seqscan = off
return (select district from metraz.source_parcels
        where key ~>=~ (lower(district_id) || '.') and key ~<~ (lower(district_id) || '/') and district is not null limit 1);

-- Among those of these sales: the one district that a name, a number or an id means, or all of a cadastral unit.
create or replace function metraz._districts_named(asked text, sale_ids bigint[]) returns text[]
language plpgsql stable parallel safe set search_path from current set jit = off as $$
declare
    named text[];
begin
    select array_agg(id order by id) into named
    from (select distinct metraz._district_of(s.cadastral_id, s.parcel_ids, s.geom) as id
          from unnest(sale_ids) as asked (id) join metraz.derived_sales as s using (id) offset 0) as each_once
    where upper(trim(asked)) in (id, left(id, 8))
       or metraz._district_phrase(asked) in (metraz._district_phrase(metraz._district_name(id)), ltrim(right(id, 4), '0'));
    if named is null and asked !~ '\d' then
        raise exception 'no sale there is in a district named %. Names are known only where the cadastre is loaded.', asked
            using errcode = 'invalid_parameter_value';
    elsif cardinality(named) > 1 and asked !~ '_' then
        raise exception '% fits several districts. Give one''s id: %', asked, array_to_string(named, ', ')
            using errcode = 'invalid_parameter_value';
    end if;
    return named;
end $$;

create or replace function metraz._period_of(day date, period text) returns date
immutable parallel safe
return case
    when period in ('month', 'quarter', 'year') then date_trunc(period, day::timestamp)::date
    when period = 'half' then make_date(date_part('year', day)::int, case when date_part('month', day) < 7 then 1 else 7 end, 1)
    else _metraz_refuse('period', 'month, quarter, half or year', quote_nullable(period))::date
end;

-- The ids of one kind's sales in a place, each part of which narrows it. Each call is planned for the parts that it has.
create or replace function metraz._sales_in(asked_kind text, asked_county text, asked_town text, location geometry,
                                            radius_m float8, within geometry) returns setof bigint
language plpgsql stable parallel safe rows 5000 set search_path from current set jit = off set plan_cache_mode = force_custom_plan as $$
declare
    centre constant geometry := metraz._here(location);
    region constant geometry := metraz._here(within);
    towns text[];
    counties text[] := case when asked_county is not null then array[trim(asked_county)] end;
begin
    if (location is null) <> (_metraz_size(radius_m, 'radius_m') is null) then
        perform _metraz_refuse('location and radius_m', 'given together', 'one alone');
    elsif trim(asked_county) !~ '^(\d{4})?$' then
        perform _metraz_refuse('county', 'its four-digit code', quote_literal(asked_county));
    elsif st_dimension(region) < 2 then
        perform _metraz_refuse('within', 'a polygon', lower(geometrytype(region)));
    end if;
    if asked_town is not null then
        select coalesce(array_agg(distinct town), '{}'), coalesce(counties, array_agg(distinct county), '{}') into towns, counties
        from (select distinct town, county from metraz.derived_sales
              where kind = asked_kind and (counties is null or county = any (counties)) offset 0) as each_once
        where metraz._phrase(town) = metraz._phrase(asked_town);
        if cardinality(counties) > 1 and centre is null and region is null then
            raise exception 'several counties have a town named %: %. Give the county too.', asked_town, array_to_string(counties, ', ')
                using errcode = 'invalid_parameter_value';
        end if;
    end if;
    return query
    select id from metraz.derived_sales
    where kind = asked_kind and (counties is null or county = any (counties)) and (towns is null or town = any (towns))
      and (centre is null or st_dwithin(geom, centre, radius_m)) and (region is null or st_intersects(geom, region))
    limit 1000001;
end $$;

create or replace function metraz.market_sales(
    kind text,
    county text default null,
    town text default null,
    district text default null,
    location geometry default null,
    radius_m float8 default null,
    within geometry default null,
    on_date date default current_date,
    sold_from date default null,
    market text default null,
    zoning text default null
) returns table (id bigint, geom geometry, sold_on date, area_m2 float8, price numeric, price_per_m2 numeric, sale_market text,
                 plot_kind text, district_id text, district_name text, sale_town text, street text, is_outlier boolean)
language plpgsql stable parallel safe set search_path from current set jit = off as $$
#variable_conflict use_column
declare
    asked_kind constant text := lower(trim(kind));
    asked_market constant text := nullif(metraz._market_named(market), 'any');
    until constant date := coalesce(on_date, current_date);
    asked_plots constant text := case when zoning is not null then metraz._kind_of_plot(null, null, zoning, null) end;
    ids bigint[];
    asked_districts text[];
begin
    perform metraz._check_search(until, sold_from, asked_market, null, null, null);
    if (asked_kind in ('house', 'flat', 'plot')) is not true then
        perform _metraz_refuse('kind', 'house, flat or plot', quote_nullable(kind));
    elsif zoning is not null and asked_kind <> 'plot' then
        perform _metraz_refuse('zoning', 'given for plots alone', 'for a ' || asked_kind);
    end if;
    ids := array(select metraz._sales_in(asked_kind, county, town, location, radius_m, within));
    if cardinality(ids) > 1000000 then
        perform _metraz_refuse('the place', 'one with up to a million sales', 'a larger one');
    end if;
    if district is not null then
        asked_districts := metraz._districts_named(district, ids);
    end if;

    return query
    with sold as materialized (
        select m.id, m.geom, m.sold_on, m.area_m2, m.compared_price, m.market, m.plot_kind, m.is_outlier, s.town, s.street,
               metraz._district_of(s.cadastral_id, s.parcel_ids, s.geom) as district_id
        from unnest(ids) as asked (id) join metraz._market as m using (id) join metraz.derived_sales as s using (id)
        where m.sold_on between metraz._period_start(sold_from, until) and until
          and (asked_market is null or (m.market is not distinct from 'primary') = (asked_market = 'primary'))
          and (asked_kind <> 'plot' or coalesce(m.plot_kind = asked_plots, m.segment = 'plot'))
    ), districts as materialized (
        select district_id, metraz._district_name(district_id) as name from (select distinct district_id from sold) as each_once
    )
    select s.id, s.geom::geometry, s.sold_on, s.area_m2, s.compared_price, round(s.compared_price / s.area_m2::numeric, 2), s.market,
           s.plot_kind, s.district_id, d.name, s.town, s.street, s.is_outlier
    from sold as s left join districts as d using (district_id)
    where district is null or s.district_id = any (asked_districts)
    order by s.sold_on, s.id;
end $$;

comment on function metraz.market_sales is
'The open-market sales of a kind (house, flat or plot) in a place, each once. The place is narrowed by each of: county (its '
'code), town, district (a cadastral district''s name, number or id, or a cadastral unit''s id), location with radius_m, and the '
'polygon within. A NULL one is no limit. The period is the two years up to on_date, unless sold_from is given. Plots are those '
'that may be built on, unless zoning names a kind. Flats'' prices are as paid, and others net of VAT. The two functions below leave '
'out those with is_outlier.';

create or replace function metraz.market_summary(
    kind text,
    county text default null,
    town text default null,
    district text default null,
    location geometry default null,
    radius_m float8 default null,
    within geometry default null,
    on_date date default current_date,
    sold_from date default null,
    market text default null,
    zoning text default null,
    period text default 'quarter'
) returns table (grouped_by text, period_start date, district_id text, district_name text, sales int, outliers int,
                 lower_quartile numeric, median numeric, upper_quartile numeric, median_area_m2 float8, first_sale date,
                 last_sale date, note text)
language plpgsql stable parallel safe set search_path from current set jit = off as $$
#variable_conflict use_column
begin
    return query
    select case grouping(s.start, s.district_id) when 0 then 'both' when 1 then 'period' when 2 then 'district' else 'all' end,
           s.start, s.district_id, case when grouping(s.district_id) = 0 then min(s.district_name) end,
           count(s.usual_per_m2)::int, (count(*) - count(s.usual_per_m2))::int,
           round((percentile_cont('{0.25, 0.5, 0.75}'::float8[]) within group (order by s.usual_per_m2))[1]::numeric, 2),
           round((percentile_cont('{0.25, 0.5, 0.75}'::float8[]) within group (order by s.usual_per_m2))[2]::numeric, 2),
           round((percentile_cont('{0.25, 0.5, 0.75}'::float8[]) within group (order by s.usual_per_m2))[3]::numeric, 2),
           percentile_cont(0.5) within group (order by s.area_m2) filter (where not s.is_outlier), min(s.sold_on), max(s.sold_on),
           case when grouping(s.start) = 1 and metraz._is_long_before(max(s.sold_on), coalesce(on_date, current_date))
                then 'the newest sale is over six months before this date' end
    from (select sold.*, metraz._period_of(sold.sold_on, period) as start,
                 case when not sold.is_outlier then sold.price_per_m2::float8 end as usual_per_m2
          from metraz.market_sales(kind, county, town, district, location, radius_m, within, on_date, sold_from, market, zoning) as sold) as s
    group by cube (s.start, s.district_id)
    order by grouping(s.start, s.district_id) desc, s.start, s.district_id;
end $$;

comment on function metraz.market_summary is
'Counts and quartiles of the unit price (zł/m²) of market_sales(), less its outliers. grouped_by is all, district, period or both; '
'period_start and district_id are NULL where it is not grouped by them, and district_id also for sales in no known district. '
'period is month, quarter, half or year. note says if the newest sale is long before on_date.';

create or replace function metraz.price_index(
    kind text,
    county text default null,
    town text default null,
    district text default null,
    location geometry default null,
    radius_m float8 default null,
    within geometry default null,
    on_date date default current_date,
    sold_from date default null,
    market text default null,
    zoning text default null,
    period text default 'quarter'
) returns table (period_start date, sales int, index float8, low float8, high float8)
language plpgsql stable parallel safe set search_path from current set jit = off as $$
#variable_conflict use_column
begin
    return query
    with sold as materialized (
        select metraz._period_of(s.sold_on, period) as start, s.sold_on, m.facts, m.segment
        from metraz.market_sales(kind, county, town, district, location, radius_m, within, on_date, sold_from, market, zoning) as s
        join metraz._market as m using (id)
        where not s.is_outlier and s.geom is not null
    ), fitted as materialized (
        select found.*
        from (select coalesce(min(segment), 'plot') as segment, array_agg(facts order by sold_on, facts) as facts,
                     array_agg(start - '2000-01-01' order by sold_on, facts) as periods
              from sold having count(*) >= 12) as market,
             _metraz_price_index(market.segment, market.facts, market.periods) as found
    )
    select counted.start, counted.count::int, round(fitted.level::numeric, 1)::float8, round(fitted.low::numeric, 1)::float8,
           round(fitted.high::numeric, 1)::float8
    from (select start, count(*) from sold group by start) as counted
    left join fitted on fitted.period = counted.start - '2000-01-01'
    order by counted.start;
end $$;

comment on function metraz.price_index is
'A price index of market_sales(), with size, place, floor, rooms, market and zoning held fixed, and its 95% interval. The first '
'period with enough sales is 100, and each interval is for the change since then. index is NULL for a period with under 5 sales, '
'and for a market with under 12.';

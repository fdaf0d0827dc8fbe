-- Only the row type of comparables(). A view's type can gain columns while users' views depend on it.
create or replace view metraz._comparable as
select id, cadastral_id, geom, sold_on, price, plot_area_m2, usable_area_m2, usable_area_low_m2, usable_area_high_m2,
       usable_area_source, estimate_basis, price_per_m2, norm, covered_area_m2, storeys, height_m, height_source,
       other_buildings_m2, transaction_kind, market, property_right, vat, town, street, house_number, county, source_id,
       building_id, flags, excluded_because,
       null::float8 as distance_m, null::float8 as dissimilarity, null::text as left_out,
       null::numeric as net_price, null::numeric as adjusted_price_per_m2, null::float8 as search_radius_m,
       null::float8 as trend_pct_per_year, null::float8 as trend_low_pct, null::float8 as trend_high_pct,
       null::int as trend_sales, fabric_type, duplicate_of
from metraz.house_sales as s
where false;

-- The settings keep one plan, which takes longer to make than to run, and hold it to a nearest-first index scan.
create or replace function metraz.comparables(
    location geometry,
    usable_area_m2 float8,
    on_date date default current_date,
    max_count int default 12,
    plot_area_m2 float8 default null,
    storeys float8 default null,
    max_distance_m float8 default 50000,
    within geometry default null,
    sold_from date default null,
    min_area_m2 float8 default null,
    max_area_m2 float8 default null,
    min_plot_m2 float8 default null,
    max_plot_m2 float8 default null,
    min_storeys float8 default null,
    max_storeys float8 default null,
    market text default 'secondary',
    property_right text default 'ownership',
    allow_estimates boolean default true,
    restore text[] default '{}',
    with_left_out boolean default false,
    same_fabric boolean default false
) returns setof metraz._comparable
language plpgsql stable parallel safe rows 12 set search_path from current
set jit = off set plan_cache_mode = force_generic_plan set enable_sort = off set enable_seqscan = off as $$
#variable_conflict use_variable
declare
    here constant geometry := st_pointonsurface(metraz._here(location));
    own constant bigint[] := metraz._own_sales(here);
    fabric constant text := case when exists (select from metraz.fabric_types) then metraz.fabric_type_at(here) end;
    region constant geometry := metraz._here(within);
    restored constant text[] := array(select lower(trim(name)) from unnest(restore) as name);
    restorable constant text[] := '{special terms, different right, other buildings, small plot, large plot, outlying price}';
    radii_m constant float8[] := '{500, 1000, 2000, 3000, 5000, 10000, 20000, 50000}';
    market_radius_m constant float8 := least(greatest(max_distance_m, 50000), 1e7);
    wanted int;
begin
    if usable_area_m2 = 0 then
        perform _metraz_refuse('usable_area_m2', 'more than zero', '0');
    elsif market not in ('secondary', 'primary', 'any') then
        perform _metraz_refuse('market', 'secondary, primary or any', quote_literal(market));
    elsif property_right not in ('ownership', 'perpetual_usufruct', 'any') then
        perform _metraz_refuse('property_right', 'ownership, perpetual_usufruct or any', quote_literal(property_right));
    elsif min_area_m2 > max_area_m2 or min_plot_m2 > max_plot_m2 or min_storeys > max_storeys then
        perform _metraz_refuse('each minimum', 'at most its maximum', 'above it');
    elsif exists (select from unnest(restored) as name where name !~ '\d' and name <> all (restorable)) then
        perform _metraz_refuse('restore', 'ids of sales, or any of: ' || array_to_string(restorable, ', '), restore::text);
    elsif sold_from > on_date then
        perform _metraz_refuse('sold_from', 'on or before ' || on_date, sold_from::text);
    end if;
    perform _metraz_size(usable_area_m2, 'usable_area_m2'), _metraz_size(plot_area_m2, 'plot_area_m2'),
            _metraz_size(max_distance_m, 'max_distance_m'), _metraz_size(max_count, 'max_count');
    if here is null or st_isempty(here) or usable_area_m2 is null then
        return;
    elsif same_fabric and fabric is null then
        raise exception 'the type of urban fabric is not known here, so it cannot be required'
            using errcode = 'invalid_parameter_value', hint = 'Run `metraz fabric`. It types places within 100 m of a building.';
    end if;
    on_date := coalesce(on_date, current_date);
    sold_from := coalesce(sold_from, on_date - interval '2 years');
    max_distance_m := coalesce(max_distance_m, 50000);
    max_count := least(coalesce(max_count, 12), 100000);
    wanted := greatest(max_count, 12);
    min_area_m2 := coalesce(min_area_m2, least(usable_area_m2, max_area_m2) / 2);
    max_area_m2 := coalesce(max_area_m2, greatest(usable_area_m2, min_area_m2) * 2);

    return query
    -- Sales are judged once each, nearest first, and only as far out as the steps below read.
    with nearest as materialized (
        -- A fault makes a sale no evidence of this market. A misfit only makes it unlike what was asked for.
        select s.id, s.sold_on, s.usable_area_m2 as area_m2, s.plot_area_m2 as plot_m2, s.distance_m, s.net_price, s.by_name, case
            when s.sold_on > on_date and 'impossible_date' <> all (s.flags) then 'after the valuation date'
            when s.duplicate_of is not null then 'duplicate'
            when s.id = any (own) then 'own sale'
            when s.flags && '{no_date, impossible_date}' then 'no usable date'
            when s.sold_on < sold_from then 'too old'
            when s.flags && '{no_price, token_price}' or s.net_price <= 0 then 'no price of its own'
            when s.usable_area_m2 is null then 'no usable area'
            when s.excluded_because is not null and not s.by_name then 'excluded by you'
            when s.market = 'primary' and market = 'secondary' and not s.by_name then 'primary market'
            when s.market is distinct from 'primary' and market = 'primary' then 'secondary market'
            when s.net_price is null then 'VAT not stated'
            when s.by_name then null
            when s.transaction_kind <> 'open_market' and 'special terms' <> all (restored) then 'special terms'
            when metraz._in_usufruct(s.property_right) <> (property_right = 'perpetual_usufruct') and property_right <> 'any'
             and 'different right' <> all (restored) then 'different right'
            when s.other_buildings_m2 > greatest(70, s.covered_area_m2 / 2)
             and 'other buildings' <> all (restored) then 'other buildings'
            when s.plot_area_m2 < 1.3 * s.covered_area_m2 and 'small plot' <> all (restored) then 'small plot'
        end as fault, case
            when not st_intersects(s.geom, region) then 'outside the polygon'
            when not allow_estimates and s.usable_area_source = 'estimate' then 'estimated area'
            when s.by_name then null
            when same_fabric and s.fabric_type is distinct from fabric then 'different fabric'
            when s.usable_area_m2 not between min_area_m2 and max_area_m2 then 'area'
            when coalesce(s.plot_area_m2, -1) < min_plot_m2 or coalesce(s.plot_area_m2, 'infinity') > max_plot_m2 then 'plot'
            when coalesce(s.storeys, -1) < min_storeys or coalesce(s.storeys, 'infinity') > max_storeys then 'storeys'
        end as misfit,
        case when s.net_price > 0 then ln(s.net_price::float8 / s.usable_area_m2) end as log_price,
        -- A distance in steps that each move a price about equally. An estimated area adds its variance, so of
        -- two sales that look alike, the surer ranks first.
        sqrt((ln(s.usable_area_m2 / usable_area_m2) ^ 2
              + metraz._log_area_spread(s.usable_area_low_m2, s.usable_area_high_m2) ^ 2) / 0.2 ^ 2
             + case when s.estimate_basis = 'register footprint' then 1 else 0 end
             + ln(1 + s.distance_m / 1000) ^ 2 / 0.6 ^ 2
             + ((on_date - s.sold_on) / 730::float8) ^ 2
             + case when plot_area_m2 > 0 then coalesce(ln(s.plot_area_m2 / plot_area_m2) ^ 2 / 0.7 ^ 2, 0.5) else 0 end
             + coalesce((s.storeys - storeys) ^ 2 / 2, 0)
             + case when fabric is null or s.fabric_type = fabric then 0 else 1 end) as dissimilarity
        from (select s.*, s.geom <-> here as distance_m, metraz._net_price(s.price, s.market, s.vat) as net_price,
                     restored <> '{}' and restored && array[lower(s.source_id), lower(s.cadastral_id), s.id::text] as by_name
              from metraz.house_sales as s
              where s.geom && st_expand(here, market_radius_m) and (with_left_out or s.sold_on between sold_from and on_date)
              order by s.geom <-> here) as s
    ), local_market as materialized (
        -- Outliers and a trend can only be told among many sales, and must not change with a filter.
        select n.log_price, ln(n.area_m2) as log_area, n.plot_m2, (n.sold_on - on_date) / 365.25::float8 as years
        from nearest as n where n.fault is null and n.distance_m <= market_radius_m limit 150
    ), usual as materialized (
        select median, case when count(log_price) >= 4 then greatest(
                   ln(1.8), 2.5 * 1.4826 * percentile_cont(0.5) within group (order by abs(log_price - median))) end as reach
        from (select percentile_cont(0.5) within group (order by log_price) as median from local_market) as middle
        left join local_market on true
        group by median
    ), largest_plot as materialized (
        -- The price of a house on a farm's worth of land is mostly the land's.
        select case when max_plot_m2 is null and 'large plot' <> all (restored) then 5 * greatest(
                   min_plot_m2, coalesce(plot_area_m2, percentile_cont(0.5) within group (order by plot_m2))) end as m2
        from local_market
    ), trend as materialized (
        select t.*
        from (select array_agg(log_price) as prices, array_agg(years) as years, array_agg(log_area) as areas
              from local_market, usual where (abs(log_price - median) > reach) is not true) as s,
             metraz._trend(s.prices, s.years, s.areas) as t
    ), decided as not materialized (
        select n.*, coalesce(n.fault, n.misfit, case
            when n.plot_m2 > (select m2 from largest_plot) and not n.by_name then 'large plot'
            when abs(n.log_price - (select median from usual)) > (select reach from usual)
             and not n.by_name and 'outlying price' <> all (restored) then 'outlying price' end) as reason
        from nearest as n
    ), search as materialized (
        select least(max_distance_m, case when reached = wanted then coalesce(
            (select min(radius_m) from unnest(radii_m) as radius_m where radius_m >= needed_m), needed_m) end) as radius_m
        from (select count(*) as reached, max(distance_m) as needed_m
              from (select distance_m from decided where reason is null and distance_m <= max_distance_m limit wanted) as found
             ) as enough
    ), in_radius as materialized (
        -- Only a limit stops the scan; a condition on the distance would read on to its end.
        select *, count(reason) over (rows unbounded preceding) as left_out_so_far
        from decided
        limit (select count(*) from search, metraz.house_sales as s
               where s.geom && st_expand(here, least(radius_m, market_radius_m)) and s.geom <-> here <= radius_m
                 and (with_left_out or s.sold_on between sold_from and on_date))
    ), ranked as (
        -- A sale restored by name is taken however unlike it is.
        select id, distance_m, net_price, reason, case when reason is null then dissimilarity end as dissimilarity,
               row_number() over (order by reason is not null, not by_name, dissimilarity, distance_m, id) <= max_count
               and reason is null as is_taken
        from in_radius where reason is null or (with_left_out and left_out_so_far <= 1000)
    )
    select s.id, s.cadastral_id, s.geom, s.sold_on, s.price, s.plot_area_m2, s.usable_area_m2, s.usable_area_low_m2,
           s.usable_area_high_m2, s.usable_area_source, s.estimate_basis, s.price_per_m2, s.norm, s.covered_area_m2, s.storeys,
           s.height_m, s.height_source, s.other_buildings_m2, s.transaction_kind, s.market, s.property_right, s.vat, s.town,
           s.street, s.house_number, s.county, s.source_id, s.building_id, s.flags, s.excluded_because,
           round(distance_m::numeric, 1)::float8, dissimilarity,
           coalesce(reason, case when not is_taken then 'less similar' end), net_price,
           case when reason is null then round(net_price / s.usable_area_m2::numeric
               * exp(trend.applied * (on_date - s.sold_on) / 365.25)::numeric, 2) end,
           search.radius_m, 100 * (exp(trend.slope) - 1), 100 * (exp(trend.low) - 1), 100 * (exp(trend.high) - 1),
           trend.sales, s.fabric_type, s.duplicate_of
    from ranked, search, trend, lateral (select * from metraz.house_sales as s where s.id = ranked.id offset 0) as s
    where with_left_out or is_taken
    order by not is_taken, dissimilarity, distance_m, ranked.id;
end $$;

comment on function metraz.comparables is
'Sales comparable to a house of usable_area_m2 at location (any CRS), best first. By default: open-market, '
'secondary sales of whole houses in the two years up to on_date, from as far as it takes to find 12. with_left_out '
'adds the other sales that near, each with its reason in left_out; restore takes reasons or sale ids to let back in. '
'Sales in the same urban fabric rank higher, and same_fabric leaves out the rest. Distances are in metres, areas in '
'm² and prices in złoty; adjusted_price_per_m2 is net of VAT and brought to on_date. A NULL filter is no filter. '
'No rows if location or usable_area_m2 is NULL.';

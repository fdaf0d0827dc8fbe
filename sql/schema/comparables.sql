-- Comparable sales of houses. The rules that hold for any kind of property are in eligibility.sql, outliers.sql,
-- trend.sql and ranking.sql; those for houses alone come first here.

-- Much of the price was for other buildings, or the house was sold with hardly any land.
create or replace function metraz._why_unusual_house(
    covered_m2 float8, plot_m2 float8, other_buildings_m2 float8, is_named boolean, restored text[]
) returns text
immutable parallel safe
return case
    when is_named then null
    when other_buildings_m2 > greatest(70, covered_m2 / 2) and 'other_buildings' <> all (restored) then 'other_buildings'
    when plot_m2 < 1.3 * covered_m2 and 'small_plot' <> all (restored) then 'small_plot'
end;

-- The price of a house on a farm's worth of land is mostly the land's. NULL if the user has set a limit of their own.
create or replace function metraz._largest_plot_m2(usual_plot_m2 float8, min_plot_m2 float8, max_plot_m2 float8) returns float8
immutable parallel safe
return case when max_plot_m2 is null then 5 * greatest(min_plot_m2, usual_plot_m2) end;

create or replace function metraz._weak_estimate_penalty(estimate_basis text) returns float8
immutable parallel safe
return case when metraz._is_weak_estimate(estimate_basis) then 1 else 0 end;

-- A sale whose plot is unknown ranks below one whose plot is much like the subject's.
create or replace function metraz._plot_penalty(plot_m2 float8, subject_m2 float8) returns float8
immutable parallel safe
return case when subject_m2 > 0 then coalesce(ln(plot_m2 / subject_m2) ^ 2 / 0.7 ^ 2, 0.5) else 0 end;

create or replace function metraz._storeys_penalty(storeys float8, subject_storeys float8) returns float8
immutable parallel safe
return coalesce((storeys - subject_storeys) ^ 2 / 2, 0);

-- Only the row type of comparables(). A view's type can gain columns while users' views depend on it.
create or replace view metraz._comparable as
select id, cadastral_id, geom, sold_on, price, plot_area_m2, usable_area_m2, usable_area_low_m2, usable_area_high_m2,
       usable_area_source, estimate_basis, price_per_m2, norm, covered_area_m2, storeys, height_m, height_source,
       other_buildings_m2, transaction_kind, market, property_right, vat, town, street, house_number, county, source_id,
       building_id, flags, excluded_because,
       null::float8 as distance_m, null::float8 as dissimilarity, null::text as left_out,
       null::numeric as net_price, null::numeric as adjusted_price_per_m2, null::float8 as search_radius_m,
       null::float8 as trend_pct_per_year, null::float8 as trend_low_pct, null::float8 as trend_high_pct,
       null::int as trend_sales, fabric_type, duplicate_of, null::text as left_out_code, other_columns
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
    restored constant text[] := metraz._restored(restore);
    market_radius_m constant float8 := least(greatest(max_distance_m, 50000), 1e7);
    wanted int;
begin
    perform metraz._check_search(on_date, sold_from, market, property_right, max_distance_m, max_count),
            _metraz_size(usable_area_m2, 'usable_area_m2'), _metraz_size(plot_area_m2, 'plot_area_m2');
    if usable_area_m2 = 0 then
        perform _metraz_refuse('usable_area_m2', 'more than zero', '0');
    elsif min_area_m2 > max_area_m2 or min_plot_m2 > max_plot_m2 or min_storeys > max_storeys then
        perform _metraz_refuse('each minimum', 'at most its maximum', 'above it');
    end if;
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
        select s.id, s.sold_on, s.usable_area_m2 as area_m2, s.plot_area_m2 as plot_m2, s.distance_m, s.net_price, s.is_named,
               case when s.net_price > 0 then ln(s.net_price::float8 / s.usable_area_m2) end as log_price,
               -- A fault makes a sale no evidence of this market.
               coalesce(
                   metraz._why_no_evidence(s.sold_on, s.flags, s.duplicate_of, s.id = any (own), s.net_price, s.usable_area_m2,
                                           sold_from, on_date),
                   metraz._why_not_in_market(s.excluded_because, s.market, s.net_price, s.is_named, market),
                   metraz._why_other_terms(s.transaction_kind, s.property_right, s.is_named, property_right, restored),
                   metraz._why_unusual_house(s.covered_area_m2, s.plot_area_m2, s.other_buildings_m2, s.is_named, restored)
               ) as fault,
               -- A misfit only makes it unlike what was asked for.
               coalesce(metraz._why_filtered_out(s.geom, s.usable_area_source, region, allow_estimates), case
                   when s.is_named then null
                   when same_fabric and s.fabric_type is distinct from fabric then 'different_fabric'
                   when metraz._is_out_of_range(s.usable_area_m2, min_area_m2, max_area_m2) then 'area_out_of_range'
                   when metraz._is_out_of_range(s.plot_area_m2, min_plot_m2, max_plot_m2) then 'plot_out_of_range'
                   when metraz._is_out_of_range(s.storeys, min_storeys, max_storeys) then 'storeys_out_of_range'
               end) as misfit,
               sqrt(metraz._area_penalty(s.usable_area_m2, s.usable_area_low_m2, s.usable_area_high_m2, usable_area_m2)
                    + metraz._weak_estimate_penalty(s.estimate_basis)
                    + metraz._distance_penalty(s.distance_m)
                    + metraz._age_penalty(s.sold_on, on_date)
                    + metraz._plot_penalty(s.plot_area_m2, plot_area_m2)
                    + metraz._storeys_penalty(s.storeys, storeys)
                    + metraz._fabric_penalty(s.fabric_type, fabric)) as dissimilarity
        from (select s.*, s.geom <-> here as distance_m, metraz._net_price(s.price, s.market, s.vat) as net_price,
                     metraz._is_named(restored, s.id, s.source_id, s.cadastral_id) as is_named
              from metraz.house_sales as s
              where s.geom && st_expand(here, market_radius_m) and (with_left_out or s.sold_on between sold_from and on_date)
              order by s.geom <-> here) as s
    ), local_market as materialized (
        -- Outliers and a trend can only be told among many sales, and must not change with a filter.
        select n.log_price, ln(n.area_m2) as log_area, n.plot_m2, (n.sold_on - on_date) / 365.25::float8 as years
        from nearest as n where n.fault is null and n.distance_m <= market_radius_m limit 150
    ), usual as materialized (
        select prices.median, prices.reach,
               metraz._largest_plot_m2(coalesce(plot_area_m2, m.median_plot_m2), min_plot_m2, max_plot_m2) as largest_plot_m2
        from (select array_agg(log_price) as log_prices, percentile_cont(0.5) within group (order by plot_m2) as median_plot_m2
              from local_market) as m,
             metraz._usual_prices(m.log_prices) as prices
    ), trend as materialized (
        select t.*
        from (select array_agg(log_price) as prices, array_agg(years) as years, array_agg(log_area) as areas
              from local_market, usual where not metraz._is_outlier(log_price, median, reach)) as s,
             metraz._trend(s.prices, s.years, s.areas) as t
    ), decided as not materialized (
        -- Subqueries, since a join to `usual` need not keep the sales nearest first.
        select n.*, coalesce(n.fault, n.misfit, case
            when n.is_named then null
            when n.plot_m2 > (select largest_plot_m2 from usual) and 'large_plot' <> all (restored) then 'large_plot'
            when metraz._is_outlier(n.log_price, (select median from usual), (select reach from usual))
             and 'outlying_price' <> all (restored) then 'outlying_price'
        end) as reason
        from nearest as n
    ), search as materialized (
        select radius_m
        from (select case when count(*) = wanted then max(distance_m) end as needed_m
              from (select distance_m from decided where reason is null and distance_m <= max_distance_m limit wanted) as found
             ) as enough,
             metraz._search_radius(needed_m, max_distance_m)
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
               row_number() over (order by reason is not null, not is_named, dissimilarity, distance_m, id) <= max_count
               and reason is null as is_taken
        from in_radius where reason is null or (with_left_out and left_out_so_far <= 1000)
    )
    select s.id, s.cadastral_id, s.geom, s.sold_on, s.price, s.plot_area_m2, s.usable_area_m2, s.usable_area_low_m2,
           s.usable_area_high_m2, s.usable_area_source, s.estimate_basis, s.price_per_m2, s.norm, s.covered_area_m2, s.storeys,
           s.height_m, s.height_source, s.other_buildings_m2, s.transaction_kind, s.market, s.property_right, s.vat, s.town,
           s.street, s.house_number, s.county, s.source_id, s.building_id, s.flags, s.excluded_because,
           round(distance_m::numeric, 1)::float8, dissimilarity,
           metraz._left_out_labels() ->> left_out.code, net_price,
           case when reason is null
                then metraz._adjusted_price_per_m2(net_price, s.usable_area_m2, s.sold_on, on_date, trend.applied) end,
           search.radius_m, metraz._pct_per_year(trend.slope), metraz._pct_per_year(trend.low),
           metraz._pct_per_year(trend.high), trend.sales, s.fabric_type, s.duplicate_of, left_out.code, s.other_columns
    from ranked, search, trend,
         lateral (select case when not is_taken then coalesce(reason, 'less_similar') end as code) as left_out,
         lateral (select * from metraz.house_sales as s where s.id = ranked.id offset 0) as s
    where with_left_out or is_taken
    order by not is_taken, dissimilarity, distance_m, ranked.id;
end $$;

comment on function metraz.comparables is
'Sales comparable to a house of usable_area_m2 at location (any CRS), best first. By default: open-market, '
'secondary sales of whole houses in the two years up to on_date, from as far as it takes to find 12. with_left_out '
'adds the other sales that near, each with its reason as words in left_out and as a code in left_out_code; '
'restore takes reasons, in either form, or sale ids to let back in. '
'Sales in the same urban fabric rank higher, and same_fabric leaves out the rest. Distances are in metres, areas in '
'm² and prices in złoty; adjusted_price_per_m2 is net of VAT and brought to on_date. A NULL filter is no filter. '
'No rows if location or usable_area_m2 is NULL.';

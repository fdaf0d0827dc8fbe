-- The search for comparables, for any kind of property. Its rules are in eligibility.sql, outliers.sql, trend.sql and
-- ranking.sql. The functions of comparables.sql describe their subject to it, and add their own kind's columns.

-- area_m2 is what a unit price is for, and plot_m2 the land of a house. own has the subject's own sales.
-- The settings keep one plan, which takes longer to make than to run, and hold it to nearest-first index scans.
create or replace function metraz._search(
    kind text, here geometry, area_m2 float8, own bigint[], on_date date, sold_from date, max_count int, max_distance_m float8,
    within geometry, min_area_m2 float8, max_area_m2 float8, market text, property_right text, restore text[],
    with_left_out boolean, same_fabric boolean,
    plot_m2 float8 default null, min_plot_m2 float8 default null, max_plot_m2 float8 default null,
    storeys float8 default null, min_storeys float8 default null, max_storeys float8 default null,
    floor int default null, min_floor int default null, max_floor int default null,
    rooms int default null, min_rooms int default null, max_rooms int default null,
    plot_kind text default null, allow_estimates boolean default true
) returns table (
    sale_id bigint, away_m float8, unlikeness float8, left_out_label text, net_of_vat numeric, adjusted_per_m2 numeric,
    adjusted_net_per_m2 numeric, searched_m float8, trend_pct float8, trend_low float8, trend_high float8, trend_count int,
    left_out_as text
)
language plpgsql stable parallel safe rows 12 set search_path from current
set jit = off set plan_cache_mode = force_generic_plan set enable_sort = off set enable_seqscan = off as $$
#variable_conflict use_variable
declare
    fabric constant text := case when exists (select from metraz.fabric_types) then metraz.fabric_type_at(here) end;
    region constant geometry := case when within is not null then metraz._here(within) end;
    restored constant text[] := metraz._restored(restore);
    market_radius_m constant float8 := least(greatest(max_distance_m, 50000), 1e7);
    reads_all constant boolean := with_left_out is true or restored::text ~ '\d';
    step record;
    wanted int;
    newest_in_block int;
begin
    perform metraz._check_search(on_date, sold_from, market, property_right, max_distance_m, max_count);
    if min_area_m2 > max_area_m2 or min_plot_m2 > max_plot_m2 or min_storeys > max_storeys or min_floor > max_floor
       or min_rooms > max_rooms then
        perform _metraz_refuse('each minimum', 'at most its maximum', 'above it');
    end if;
    if here is null or st_isempty(here) or area_m2 is null then
        return;
    elsif same_fabric and fabric is null then
        raise exception 'the type of urban fabric is not known here, so it cannot be required'
            using errcode = 'invalid_parameter_value', hint = 'Run `metraz fabric`. It types places within 100 m of a building.';
    end if;
    select * into step from metraz._ranking_steps(kind);
    on_date := coalesce(on_date, current_date);
    sold_from := metraz._period_start(sold_from, on_date);
    max_distance_m := coalesce(max_distance_m, 50000);
    max_count := least(coalesce(max_count, 12), 100000);
    min_area_m2 := coalesce(min_area_m2, least(area_m2, max_area_m2) / 2);
    max_area_m2 := coalesce(max_area_m2, greatest(area_m2, min_area_m2) * 2);
    -- The least round radius may hold thousands of flats, so theirs is set by a count, which spans several buildings.
    newest_in_block := greatest(30, max_count);
    wanted := case when kind = 'flat' then 3 * newest_in_block else greatest(max_count, 12) end;

    return query
    -- Sales are judged once each, nearest first, and only as far out as the steps below read.
    with nearest as materialized (
        select s.id, s.sold_on, s.area_m2, s.plot_m2, s.distance_m, s.is_named,
               case when s.market = 'primary' and kind = 'flat'
                    then coalesce(hashtextextended(metraz._building_of_flat(s.cadastral_id), 0), s.block_id) end as batch,
               case when s.compared_price > 0 then ln(s.compared_price::float8 / s.area_m2) end as log_price,
               -- A fault makes a sale no evidence of this market.
               coalesce(
                   metraz._why_no_evidence(s.sold_on, s.flags, s.duplicate_of, s.id = any (own), s.compared_price, s.area_m2,
                                           sold_from, on_date),
                   metraz._why_not_in_market(s.excluded_because, s.market, s.vat, s.is_named, market),
                   metraz._why_other_terms(s.transaction_kind, s.property_right, s.is_named, property_right, restored),
                   case when s.is_named then null
                        when kind = 'house' then metraz._why_unusual_house(s.covered_area_m2, s.plot_m2, s.other_buildings_m2, restored)
                        when kind = 'flat' then metraz._why_unusual_flat(s.flags, reads_all and exists (
                            select from metraz._sales as newer
                            where newer.block_id = s.block_id and (newer.day, newer.id) > (s.day, s.id) and newer.day <= on_date
                            offset newest_in_block - 1), restored)
                        else metraz._why_other_land(s.plot_kind, s.flags, plot_kind, restored) end
               ) as fault,
               -- A misfit only makes it unlike what was asked for.
               coalesce(metraz._why_filtered_out(s.geom, s.usable_area_source, region, allow_estimates), case
                   when s.is_named then null
                   when same_fabric and s.fabric_type is distinct from fabric then 'different_fabric'
                   when metraz._is_out_of_range(s.area_m2, min_area_m2, max_area_m2) then 'area_out_of_range'
                   when metraz._is_out_of_range(s.plot_m2, min_plot_m2, max_plot_m2) then 'plot_out_of_range'
                   when metraz._is_out_of_range(s.storeys, min_storeys, max_storeys) then 'storeys_out_of_range'
                   when metraz._is_out_of_range(s.floor, min_floor, max_floor) then 'floor_out_of_range'
                   when metraz._is_out_of_range(s.rooms, min_rooms, max_rooms) then 'rooms_out_of_range'
               end) as misfit,
               sqrt(metraz._ratio_penalty(s.area_m2, area_m2, step.area)
                    + metraz._unsure_area_penalty(s.usable_area_low_m2, s.usable_area_high_m2, s.estimate_basis, step.area)
                    + metraz._distance_penalty(s.distance_m, step.near_m, step.distance, step.other_building)
                    + ((on_date - s.sold_on) / step.days) ^ 2
                    + metraz._ratio_penalty(s.plot_m2, plot_m2, step.plot)
                    + metraz._ratio_penalty(s.storeys, storeys, step.storeys)
                    + metraz._ratio_penalty(metraz._floor_from_ground(s.floor), metraz._floor_from_ground(floor), step.floor)
                    + coalesce(((s.rooms - rooms) / step.rooms) ^ 2, 0)
                    + metraz._fabric_penalty(s.fabric_type, fabric)) as dissimilarity
        from (select near.*, metraz._is_named(restored, near.id, near.source_id, near.cadastral_id) as is_named
              from metraz._sales_near(kind, here, market_radius_m, sold_from, on_date, newest_in_block,
                                      nullif(market, 'any') = 'primary', reads_all) as near) as s
    ), local_market as materialized (
        -- Outliers and a trend can only be told among many sales, and must not change with a filter.
        select n.log_price, ln(n.area_m2) as log_area, n.plot_m2, (n.sold_on - on_date) / 365.25::float8 as years, n.batch
        from nearest as n where n.fault is null and n.distance_m <= market_radius_m limit 150
    ), usual as materialized (
        select prices.median, prices.reach,
               metraz._largest_plot_m2(coalesce(plot_m2, m.median_plot_m2), min_plot_m2, max_plot_m2) as largest_plot_m2
        from (select array_agg(l.log_price) as log_prices, percentile_cont(0.5) within group (order by l.plot_m2) as median_plot_m2
              from local_market as l) as m,
             metraz._usual_prices(m.log_prices) as prices
    ), trend as materialized (
        select t.*
        from (select array_agg(log_price) as prices, array_agg(years) as years, array_agg(log_area) as areas,
                     array_agg(coalesce(batch, 0)) as batches
              from local_market, usual where not metraz._is_outlier(log_price, median, reach)) as s,
             metraz._trend(s.prices, s.years, s.areas, s.batches) as t
    ), decided as materialized (
        -- Subqueries, since a join to `usual` need not keep the sales nearest first.
        select n.id, n.distance_m, n.dissimilarity, n.is_named, n.batch, coalesce(n.fault, n.misfit, case
            when n.is_named then null
            when n.plot_m2 > (select largest_plot_m2 from usual) and 'large_plot' <> all (restored) then 'large_plot'
            when metraz._is_outlier(n.log_price, (select median from usual), (select reach from usual))
             and 'outlying_price' <> all (restored) then 'outlying_price'
        end) as reason
        from nearest as n
    ), search as materialized (
        select case when kind = 'flat' then coalesce(least(ceil(farthest_m), max_distance_m), max_distance_m) else radius_m end as radius_m
        from (select max(distance_m) as farthest_m, case when count(*) = wanted then max(distance_m) end as needed_m
              from (select distance_m from decided where reason is null and distance_m <= max_distance_m limit wanted) as found
             ) as enough,
             metraz._search_radius(needed_m, max_distance_m)
    ), in_radius as materialized (
        -- Only a limit stops the scan; a condition on the distance would read on to its end.
        select *, count(reason) over (rows unbounded preceding) as left_out_so_far
        from decided
        limit (select turn - 1 from (select row_number() over () as turn, distance_m from nearest) as counted
               where distance_m > (select radius_m from search) limit 1)
    ), spread as (
        -- One developer's sales in one building fill at most half of the list.
        select id, distance_m, dissimilarity, is_named, coalesce(reason, case
            when batch is not null and not is_named and 'same_batch' <> all (restored)
             and row_number() over (partition by batch order by reason is not null, not is_named, dissimilarity, id) > greatest(max_count / 2, 1)
            then 'same_batch' end) as reason
        from in_radius where reason is null or (with_left_out and left_out_so_far <= 1000)
    ), ranked as (
        -- A sale restored by name is taken however unlike it is.
        select id, distance_m, case when reason is null then dissimilarity end as dissimilarity, coalesce(reason, case
            when row_number() over (order by reason is not null, not is_named, dissimilarity, distance_m, id) > max_count
            then 'less_similar' end) as code
        from spread
    )
    select ranked.id, round(ranked.distance_m::numeric, 1)::float8, dissimilarity, metraz._left_out_labels() ->> code, s.net_price,
           case when dissimilarity is not null
                then metraz._adjusted_price_per_m2(s.compared_price, s.area_m2, s.sold_on, on_date, trend.applied) end,
           case when dissimilarity is not null
                then metraz._adjusted_price_per_m2(s.net_price, s.area_m2, s.sold_on, on_date, trend.applied) end,
           search.radius_m, metraz._pct_per_year(trend.slope), metraz._pct_per_year(trend.low),
           metraz._pct_per_year(trend.high), trend.sales, code
    from (select * from ranked where with_left_out or code is null offset 0) as ranked, search, trend,
         lateral (select * from metraz._sales as s where s.id = ranked.id offset 0) as s
    order by code is not null, dissimilarity, ranked.distance_m, ranked.id;
end $$;

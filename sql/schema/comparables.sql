-- Comparable sales of houses, flats and plots. Each function describes its subject to search.sql, and shows its own kind's columns.

-- Only the row type of comparables(). A view's type can gain columns while users' views depend on it.
create or replace view metraz._comparable as
select id, cadastral_id, geom, sold_on, price, plot_area_m2, usable_area_m2, usable_area_low_m2, usable_area_high_m2,
       usable_area_source, estimate_basis, price_per_m2, norm, covered_area_m2, storeys, height_m, height_source,
       other_buildings_m2, transaction_kind, market, property_right, vat, town, street, house_number, county, source_id,
       building_id, flags, excluded_because,
       null::float8 as distance_m, null::float8 as dissimilarity, null::text as left_out,
       null::numeric as net_price, null::numeric as adjusted_price_per_m2, null::float8 as search_radius_m,
       null::float8 as trend_pct_per_year, null::float8 as trend_low_pct, null::float8 as trend_high_pct,
       null::int as trend_sales, fabric_type, duplicate_of, null::text as left_out_code, other_columns, attic_probability,
       stated_areas_used
from metraz.house_sales as s
where false;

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
set jit = off set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_variable
declare
    here constant geometry := st_pointonsurface(metraz._here(location));
begin
    perform metraz._check_area(usable_area_m2, 'usable_area_m2'), _metraz_size(plot_area_m2, 'plot_area_m2');
    return query
    select s.id, s.cadastral_id, s.geom, s.sold_on, s.price, s.plot_area_m2, s.usable_area_m2, s.usable_area_low_m2,
           s.usable_area_high_m2, s.usable_area_source, s.estimate_basis, s.price_per_m2, s.norm, s.covered_area_m2, s.storeys,
           s.height_m, s.height_source, s.other_buildings_m2, s.transaction_kind, s.market, s.property_right, s.vat, s.town,
           s.street, s.house_number, s.county, s.source_id, s.building_id, s.flags, s.excluded_because,
           away_m, unlikeness, left_out_label, net_of_vat, adjusted_per_m2, searched_m, trend_pct, trend_low, trend_high,
           trend_count, s.fabric_type, s.duplicate_of, left_out_as, s.other_columns, s.attic_probability, s.stated_areas_used
    from metraz._search(
             'house', here, usable_area_m2, metraz._own_sales(here), on_date, sold_from, max_count, max_distance_m, within,
             min_area_m2, max_area_m2, market, property_right, restore, with_left_out, same_fabric,
             plot_m2 => plot_area_m2, min_plot_m2 => min_plot_m2, max_plot_m2 => max_plot_m2, storeys => storeys,
             min_storeys => min_storeys, max_storeys => max_storeys, allow_estimates => allow_estimates),
         lateral (select * from metraz.house_sales as s where s.id = sale_id offset 0) as s;
end $$;

comment on function metraz.comparables is
'Sales comparable to a house of usable_area_m2 at location (any CRS), best first. By default: open-market, '
'secondary sales of whole houses in the two years up to on_date, from as far as it takes to find 12. with_left_out '
'adds the other sales that near, each with its reason as words in left_out and as a code in left_out_code; '
'restore takes reasons, in either form, or sale ids to let back in. '
'Sales in the same urban fabric rank higher, and same_fabric leaves out the rest. Distances are in metres, areas in '
'm² and prices in złoty; adjusted_price_per_m2 is net of VAT and brought to on_date. A NULL filter is no filter. '
'No rows if location or usable_area_m2 is NULL.';

create or replace view metraz._comparable_flat as
select *,
       null::float8 as distance_m, null::numeric as adjusted_price_per_m2, null::float8 as dissimilarity, null::text as left_out,
       null::text as left_out_code, null::numeric as net_price, null::float8 as search_radius_m,
       null::float8 as trend_pct_per_year, null::float8 as trend_low_pct, null::float8 as trend_high_pct, null::int as trend_sales,
       null::numeric as adjusted_net_price_per_m2
from metraz.flat_sales where false;

create or replace function metraz.comparable_flats(
    location geometry,
    usable_area_m2 float8,
    on_date date default current_date,
    max_count int default 12,
    rooms int default null,
    floor int default null,
    storeys float8 default null,
    flat text default null,
    max_distance_m float8 default 50000,
    within geometry default null,
    sold_from date default null,
    min_area_m2 float8 default null,
    max_area_m2 float8 default null,
    min_rooms int default null,
    max_rooms int default null,
    min_floor int default null,
    max_floor int default null,
    min_storeys float8 default null,
    max_storeys float8 default null,
    market text default 'auto',
    restore text[] default '{}',
    with_left_out boolean default false,
    same_fabric boolean default false
) returns setof metraz._comparable_flat
language plpgsql stable parallel safe rows 12 set search_path from current
set jit = off set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_variable
declare
    subject record;
begin
    select * into subject from metraz._flat_subject(location, usable_area_m2, rooms, floor, flat, market, sold_from, on_date);
    return query
    select s.*, away_m, adjusted_per_m2, unlikeness, left_out_label, left_out_as, net_of_vat, searched_m, trend_pct, trend_low,
           trend_high, trend_count, adjusted_net_per_m2
    from metraz._search(
             'flat', subject.here, usable_area_m2, subject.own, on_date, sold_from, max_count, max_distance_m, within,
             min_area_m2, max_area_m2, subject.in_market, 'any', restore, with_left_out, same_fabric,
             storeys => coalesce(storeys, subject.building_storeys), min_storeys => min_storeys, max_storeys => max_storeys,
             floor => floor, min_floor => min_floor, max_floor => max_floor,
             rooms => rooms, min_rooms => min_rooms, max_rooms => max_rooms),
         lateral (select * from metraz.flat_sales as s where s.id = sale_id offset 0) as s;
end $$;

comment on function metraz.comparable_flats is
'Sales comparable to a flat of usable_area_m2 in the building at location, best first, by the rules and arguments of comparables(). '
'The same building ranks first, then like buildings, floors and sizes; one developer''s sales in one building fill at most half '
'of the list. flat is its cadastral id or its number, by which its own sales are left out. market ''auto'' is secondary, '
'unless developers made most sales in its building or all within 2 km. adjusted_price_per_m2 is the price paid, with any VAT, '
'brought to on_date; adjusted_net_price_per_m2 is without VAT, as a valuation must be. No rows if location or usable_area_m2 is NULL.';

create or replace view metraz._comparable_plot as
select *,
       null::float8 as distance_m, null::numeric as adjusted_price_per_m2, null::float8 as dissimilarity, null::text as left_out,
       null::text as left_out_code, null::numeric as net_price, null::float8 as search_radius_m,
       null::float8 as trend_pct_per_year, null::float8 as trend_low_pct, null::float8 as trend_high_pct, null::int as trend_sales
from metraz.plot_sales where false;

create or replace function metraz.comparable_plots(
    location geometry,
    plot_area_m2 float8,
    on_date date default current_date,
    max_count int default 12,
    zoning text default null,
    max_distance_m float8 default 50000,
    within geometry default null,
    sold_from date default null,
    min_area_m2 float8 default null,
    max_area_m2 float8 default null,
    market text default 'any',
    property_right text default 'ownership',
    restore text[] default '{}',
    with_left_out boolean default false,
    same_fabric boolean default false
) returns setof metraz._comparable_plot
language plpgsql stable parallel safe rows 12 set search_path from current
set jit = off set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_variable
declare
    here constant geometry := st_pointonsurface(metraz._here(location));
begin
    perform metraz._check_area(plot_area_m2, 'plot_area_m2');
    return query
    select s.*, away_m, adjusted_per_m2, unlikeness, left_out_label, left_out_as, net_of_vat, searched_m, trend_pct, trend_low,
           trend_high, trend_count
    from metraz._search(
             'plot', here, plot_area_m2, metraz._own_plot_sales(metraz._here(location)), on_date, sold_from, max_count,
             max_distance_m, within, min_area_m2, max_area_m2, market, property_right, restore, with_left_out, same_fabric,
             plot_kind => metraz._kind_of_plot(metraz._here(location), plot_area_m2, zoning, on_date)),
         lateral (select * from metraz.plot_sales as s where s.id = sale_id offset 0) as s;
end $$;

comment on function metraz.comparable_plots is
'Sales comparable to bare land of plot_area_m2 at location (a point, or its outline), best first, by the rules and arguments of '
'comparables(). They all have its plot_kind. zoning is a zone''s code or name, such as MN, or a plot_kind; if NULL, it is that of '
'the land''s own sale, or else the commonest nearby. adjusted_price_per_m2 is net of VAT and brought to on_date. No rows if '
'location or plot_area_m2 is NULL.';

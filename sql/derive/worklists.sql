-- What a change has put out of date. Whoever changes a source fills these in; the other scripts read them.

-- Compiling these one-off statements costs more than running them, and a small sample plans them well enough.
set local jit = off;
set local default_statistics_target = 15;
set local work_mem = '64MB';
-- A county's rows lie together and were just read, so probing for them beats scanning the country's.
set local random_page_cost = 0.25;

-- Each old and new outline of a changed footprint or model.
create temp table touched (key text, geom geometry, is_footprint boolean) on commit drop;
create temp table stale_transactions (id bigint) on commit drop;
create temp table stale_counties (county text) on commit drop;
create temp table height_counties (county text, changed int) on commit drop;

create temp table inferred_heights (id bigint, height_m float8, reach_m float8) on commit drop;
create temp table to_estimate (
    id bigint, covered_m2 float8, perimeter_m float8, height_m float8, height_source text, storeys float8,
    roof_type text, lod2_area_m2 float8, outline_source text, height_reach_m float8
) on commit drop;
create temp table estimated (
    id bigint, area_m2 float8, low_m2 float8, high_m2 float8, basis text, note text, plain_m2 float8
) on commit drop;
create temp table local_estimates (
    is_sale boolean, id bigint, factor float8, low_m2 float8, high_m2 float8
) on commit drop;

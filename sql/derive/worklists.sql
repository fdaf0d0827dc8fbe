-- What a change has put out of date. Whoever changes a source fills these in; the other scripts read them.

-- Compiling these one-off statements costs more than running them, and a small sample plans them well enough.
set local jit = off;
set local default_statistics_target = 15;
set local work_mem = '64MB';
-- A county's rows lie together and were just read, so probing for them beats scanning the country's.
set local random_page_cost = 0.25;

-- Each old and new outline of a footprint, a model or a correction. is_added marks a statement's new outline.
create temp table touched (
    key text, geom geometry, is_official_footprint boolean default false, is_added boolean default false
) on commit drop;
-- The same for addresses, streets, parcels and cadastral buildings.
create temp table touched_land (
    entity text, id bigint, key text, source_id text, county text, geom geometry, is_added boolean default false
) on commit drop;
-- The parcels and buildings of which a register has gained or lost an outline.
create temp table touched_outlines (cadastral_id text) on commit drop;
create temp table stale_transactions (key text) on commit drop;
-- Counties whose areas must be learned again, and those whose prices must be. The first list is added to the second.
create temp table stale_counties (county text) on commit drop;
create temp table stale_markets (county text) on commit drop;
create temp table height_counties (county text, changed int default 0) on commit drop;

-- With a row, models of heights are fitted anew however small the change.
create temp table height_refits () on commit drop;
-- Those whose totals may have changed, besides the ones above.
create temp table recounted_counties (county text) on commit drop;

create temp table matched_addresses (
    address_id bigint, building_id bigint, parcel_id bigint, probability float8, is_clear boolean
) on commit drop;
create temp table inferred_heights (id bigint, height_m float8, reach_m float8) on commit drop;
-- Stored buildings of which a later stage has changed a fact.
create temp table restated_buildings (id bigint) on commit drop;
create temp table to_estimate (like metraz._area_inputs) on commit drop;
create temp table estimated on commit drop as select * from metraz._estimate_areas(null, null) with no data;
create temp table local_estimates (
    is_sale boolean, id bigint, attic_probability float8, attic_factor float8, factor float8, widening float8,
    low_m2 float8, estimate_m2 float8, high_m2 float8
) on commit drop;

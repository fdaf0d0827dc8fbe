-- One table for each kind of record in loader/metraz/readers/records.py. A ref means something only within
-- its scope: one file, or all of a load's flat register tables.

create temp table staged_files (
    file_no int primary key, name text, format text, source text, is_complete boolean, features int
) on commit drop;

-- Records with geometry arrive here, and place.sql moves them on to their staged table a batch at a time.
create temp table arrived_footprints (
    file_no int, scope int, source_id text, srid int, geom geometry, version timestamp, county text, kind text,
    function text, status text, storeys float8, height_m float8, usable_area_m2 float8, cadastral_ids text[],
    is_official boolean
) on commit drop;

create temp table arrived_models (
    file_no int, scope int, source_id text, srid int, geom geometry, lod smallint, surfaces geometry, surface_kinds text,
    height_m float8, version timestamp, county text, scan_year smallint, edition smallint, roof_code text, storeys float8
) on commit drop;
alter table arrived_models alter surfaces set storage external;

create temp table arrived_objects (
    file_no int, scope int, ref text, kind text, cadastral_id text, use text, zoning text, area float8, area_unit text,
    price numeric, srid int, geom geometry
) on commit drop;

-- What comparing needs to know of a feature of any kind. entity is footprint, model or transaction.
create temp table candidates (
    row_no bigserial, entity text, file_no int, source_id text, key text, version timestamp, rank int, county text,
    digest uuid, srid int, geom geometry, problem text, is_official boolean, lod smallint default 0
) on commit drop;
create temp table staged_footprints (like arrived_footprints) inherits (candidates) on commit drop;
create temp table staged_models (like arrived_models including storage) inherits (candidates) on commit drop;
create temp table staged_objects (like arrived_objects, problem text) on commit drop;

create temp table staged_transactions (
    row_no bigserial, file_no int, scope int, ref text, source_id text, origin text, version timestamp, county text,
    kind text, market text, seller text, buyer text, price numeric, vat numeric
) on commit drop;

create temp table staged_deeds (
    file_no int, scope int, ref text, number text, sold_on date, unreadable_date text
) on commit drop;

create temp table staged_properties (
    file_no int, scope int, ref text, kind text, property_right text, share text, price numeric, vat numeric,
    land_area float8
) on commit drop;

create temp table staged_addresses (
    file_no int, scope int, ref text, town text, street text, house_number text, position int
) on commit drop;

create temp table staged_links (file_no int, scope int, owner text, role text, target text) on commit drop;

create temp table staged_rejections (
    file_no int, scope int, source_id text, reason text, has_ended boolean default false
) on commit drop;

-- For each CRS that was read: where its coordinates may lie. NULL if nowhere.
create temp table crs_limits (srid int primary key, box geometry, database_srid int) on commit drop;

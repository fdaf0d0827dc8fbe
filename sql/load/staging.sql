-- One table for each kind of record in loader/metraz/readers/records.py. A ref means something only within its file.

create temp table staged_files (
    file_no int primary key, name text, format text, source text, is_complete boolean, features int, has_unsure_axes boolean
) on commit drop;

-- Records with geometry arrive here, and the place_… scripts move them on to their staged table a batch at a time.
create temp table arrived_footprints (
    file_no int, source_id text, srid int, geom geometry, version timestamp, county text, kind text, function text,
    status text, storeys float8, height_m float8, usable_area_m2 float8, cadastral_ids text[], is_official boolean
) on commit drop;

create temp table arrived_models (
    file_no int, source_id text, srid int, geom geometry, lod int, surfaces geometry, surface_kinds text, height_m float8,
    is_official boolean, version timestamp, county text, scan_year int, edition int, roof_code text, storeys float8
) on commit drop;
alter table arrived_models alter surfaces set storage external;

create temp table arrived_shapes (file_no int, ref bytea, srid int, geom geometry) on commit drop;
alter table arrived_shapes alter geom set storage external;

create temp table arrived_parcels (
    file_no int, source_id text, srid int, geom geometry, district text, commune text, stated_area float8
) on commit drop;

create temp table arrived_cadastral_buildings (
    file_no int, source_id text, srid int, geom geometry, county text, kind text, storeys float8
) on commit drop;

create temp table arrived_address_points (
    file_no int, source_id text, srid int, geom geometry, house_number text, version timestamp, county text, commune text,
    town text, street text, postcode text, town_ref text, street_ref text
) on commit drop;

create temp table arrived_streets (
    file_no int, source_id text, srid int, geom geometry, name text, version timestamp, county text, town_ref text
) on commit drop;

create temp table staged_place_names (file_no int, ref text, name text, county text) on commit drop;

-- What comparing needs to know of a feature of any kind. entity is as in metraz._statements.
create temp table candidates (
    row_no bigserial, entity text, file_no int, source_id text, key text, version timestamp, rank int, county text,
    digest uuid, srid int, geom geometry, is_misplaced boolean, problem text, is_official boolean, lod int default 0
) on commit drop;
create temp table staged_footprints (like arrived_footprints) inherits (candidates) on commit drop;
create temp table staged_models (like arrived_models including storage) inherits (candidates) on commit drop;
create temp table staged_parcels (like arrived_parcels) inherits (candidates) on commit drop;
create temp table staged_cadastral_buildings (like arrived_cadastral_buildings) inherits (candidates) on commit drop;
create temp table staged_address_points (like arrived_address_points) inherits (candidates) on commit drop;
create temp table staged_streets (like arrived_streets) inherits (candidates) on commit drop;

-- x and y are a corner of the shape.
create temp table staged_shapes (
    ref bytea primary key, srid int, digest text, x float8, y float8, is_misplaced boolean, geom geometry
) on commit drop;

create temp table staged_transactions (
    row_no bigint default nextval('candidates_row_no_seq'), file_no int, ref text, source_id text, origin text,
    version timestamp, kind text, market text, seller text, buyer text, price numeric, vat numeric, place text,
    other_columns text
) on commit drop;

create temp table staged_deeds (file_no int, ref text, number text, sold_on date, unreadable_date text) on commit drop;

create temp table staged_properties (
    file_no int, ref text, kind text, property_right text, share text, price numeric, vat numeric, land_area float8
) on commit drop;

create temp table staged_objects (
    file_no int, ref text, kind text, cadastral_id text, use text, zoning text, area float8, area_unit text, price numeric,
    shape_ref bytea, rooms int, floor int, ancillary_area_m2 float8, flat_number text
) on commit drop;

create temp table staged_addresses (
    file_no int, ref text, town text, street text, house_number text, position int
) on commit drop;

create temp table staged_links (file_no int, owner text, role text, target text) on commit drop;

create temp table staged_register_rows (
    row_no bigint default nextval('candidates_row_no_seq'), file_no int, source_id text, version timestamp, county text,
    kind text, market text, seller text, buyer text, price numeric, vat numeric, deed_number text, sold_on date,
    unreadable_date text, property_kind text, property_right text, share text, property_price numeric, property_vat numeric,
    land_area float8, object_kind text, cadastral_id text, use text, zoning text, area float8, object_price numeric,
    shape_ref bytea, addresses_ref text, rooms int, floor int, ancillary_area_m2 float8, lacks_object boolean default false,
    -- Worked out as rows arrive, while the server has time to spare.
    key text generated always as (lower(source_id)) stored,
    object_county text generated always as (metraz._county_in(cadastral_id)) stored,
    -- A record's hash is a weighted sum of its fields'. Hashed again, two rows cannot swap a field unnoticed.
    hash bigint generated always as (hashtextextended(hash_record_extended(row(
        kind, market, seller, buyer, price, vat, deed_number, sold_on, unreadable_date, property_kind, property_right, share,
        property_price, property_vat, land_area, object_kind, cadastral_id, use, zoning, area, object_price, shape_ref,
        addresses_ref, lacks_object,
        -- NULL and 0 hash alike.
        num_nulls(area), num_nulls(land_area)), 0)::text
        || coalesce(' rooms ' || rooms::text, '') || coalesce(' floor ' || floor::text, '')
        || coalesce(' ancillary ' || ancillary_area_m2::text, ''), 0)) stored
) on commit drop;

create temp table staged_rejections (file_no int, source_id text, code text, reason text) on commit drop;

-- For each CRS that was read: where its coordinates may lie. NULL if nowhere.
create temp table crs_limits (srid int primary key, box geometry, database_srid int) on commit drop;

-- The register and tables of sales in one form, whether they came as linked features or as flat rows.
-- Fidelity orders copies of one version: 2 for whole GML, 1 for GML with broken links, 0 for the flat tables.
create temp table read_transactions (
    row_no bigint, file_no int, source_id text, origin text, version timestamp, county text, kind text, market text,
    seller text, buyer text, price numeric, vat numeric, deed_number text, sold_on date, unreadable_date text,
    fidelity int, whole_kinds text[], srid int, point geometry, digest uuid, written_place text, other_columns jsonb
) on commit drop;

create temp table read_properties (
    row_no bigint, identity uuid, kind text, property_right text, share text, price numeric, vat numeric,
    land_area float8, missing_kinds text[]
) on commit drop;

create temp table read_objects (
    row_no bigint, identity uuid, kind text, cadastral_id text, use text, zoning text, area_unit text, town text,
    street text, house_number text, other_addresses text[], other_house_numbers text[], area float8, price numeric,
    shape_ref bytea, rooms int, floor int, ancillary_area_m2 float8, flat_number text
) on commit drop;

-- What the sources said, seen alike whatever it is of.

-- `rank` orders the statements of one version.
create or replace view metraz._statements as
select text 'footprint' as entity, id, key, source_id, dataset_id, is_official, is_current, 0::smallint as lod, version,
       0 as rank, digest, geom::geometry, retired_on
from metraz.source_footprints
union all
select 'model', id, key, source_id, dataset_id, is_official, is_current, lod, version,
       metraz._recency(scan_year, edition), digest, geom::geometry, null::date
from metraz.source_models
union all
select 'transaction', id, key, source_id, dataset_id, origin <> 'table', true, 0::smallint, version, fidelity::int,
       digest, null::geometry, null::date
from metraz.source_transactions
union all
select 'address', id, key, source_id, dataset_id, true, is_current, 0::smallint, version, 0, digest, geom::geometry, retired_on
from metraz.source_addresses
union all
select 'street', id, key, source_id, dataset_id, true, is_current, 0::smallint, version, 0, digest, geom::geometry, retired_on
from metraz.source_streets
union all
select 'parcel', id, key, source_id, dataset_id, true, is_current, 0::smallint, version, 0, digest, geom::geometry, retired_on
from metraz.source_parcels
union all
select 'cadastral_building', id, key, source_id, dataset_id, true, is_current, 0::smallint, version, 0, digest, geom::geometry,
       retired_on
from metraz.source_cadastral_buildings;

-- For official features that come with no id.
create or replace function metraz._id_or_hash(source_id text, geom geometry, name text default '') returns text
immutable parallel safe
return coalesce(source_id, '#' || left(md5(name || geom::text), 16));

-- What tells the copies of one thing in a source. A lokalnyId is the same in either letter case. Any other id names a
-- thing only together with its outline.
create or replace function metraz._arrival_key(source_id text, is_official boolean, outline geometry) returns text
immutable parallel safe
return case when is_official then lower(source_id) else source_id || md5(outline::bytea) end;

-- Each county's newest complete edition of each kind. Of two that tie, the later loaded.
create or replace view metraz._all_editions as
select distinct on (kind, county) kind, county, id as dataset_id, load_id, edition_version as version,
       coalesce(unreadable_keys, '{}') as unreadable_keys
from metraz.datasets
where edition_version is not null
order by kind, county, edition_version desc, load_id desc;

create or replace view metraz._editions as
select county, dataset_id, version, unreadable_keys from metraz._all_editions where kind = 'bdot10k';

-- Of a user's files, that of the source loaded last comes first, and within a source the last by name.
create or replace function metraz._precedence(dataset_id bigint) returns text
stable parallel safe
return (select lpad(load_id::text, 20, '0') || name from metraz.datasets where id = dataset_id);

create or replace function metraz._first(known anyarray) returns anyelement
language sql immutable parallel safe as 'select (pg_catalog.array_remove(known, null))[1]';

-- What a user's layers say of a footprint, itself included. Each fact comes from the last layer that gives it.
create or replace function metraz._own_facts(footprint_id bigint, key text, dataset_id bigint, outline geometry)
returns table (storeys float8, height_m float8, usable_area_m2 float8, kind text, county text, cadastral_ids text[])
stable parallel safe rows 1
begin atomic
    select metraz._first(array_agg(storeys)), metraz._first(array_agg(height_m)), metraz._first(array_agg(usable_area_m2)),
           metraz._first(array_agg(kind)), metraz._first(array_agg(nullif(county, ''))),
           array_agg(cadastral_ids[1]) filter (where cadastral_ids is not null)
    from (select storeys, height_m, usable_area_m2, kind, county, cadastral_ids from metraz.source_footprints as own
          where not own.is_official and own.geom && outline and (own.id = footprint_id or own.dataset_id <> _own_facts.dataset_id
                and metraz._same_outline(own.geom, outline, lower(own.source_id) = _own_facts.key))
          order by metraz._precedence(own.dataset_id) desc, own.source_id) as latest_first;
end;

-- BDOT10k may draw a pair of semi-detached houses, or a terrace, as one house. The cadastre's are then the buildings.
create or replace function metraz._is_home_in(kind text, part geometry, outline geometry) returns boolean
immutable parallel safe
return case when kind = 'residential' and st_area(part) between 45 and 0.7 * st_area(outline)
            then metraz._shared_m2(part, outline) > 0.7 * st_area(part) else false end;

create or replace function metraz._cadastral_homes_in(outline geometry) returns table (count bigint)
stable parallel safe rows 1
begin atomic
    select count(*) from metraz.source_cadastral_buildings as c
    where c.geom && outline and c.is_current and c.retired_on is null and metraz._is_home_in(c.kind, c.geom, outline);
end;

create or replace function metraz._may_be_several_houses(kind text, outline geometry) returns boolean
immutable parallel safe
return kind in ('house', 'residential') and st_area(outline) >= 90;

-- The outline that the price register last gave a building or a parcel, in any transaction, or else the cadastre's.
create or replace function metraz._registered_outline(cadastral_id text) returns geometry
stable strict parallel safe
return coalesce(
    (select o.geom
     from metraz.source_objects as o
     join metraz.source_properties as p on p.id = o.property_id
     join metraz.source_transactions as t on t.id = p.transaction_id
     where o.cadastral_id = _registered_outline.cadastral_id and st_dimension(o.geom) = 2
     order by t.version desc nulls last, o.geom limit 1),
    (select geom from metraz._statements
     where key = lower(cadastral_id) and entity in ('parcel', 'cadastral_building') and is_current and retired_on is null limit 1));

create or replace function metraz._cadastral_ids_sold(transaction_id bigint, asked_kinds text[]) returns text[]
stable parallel safe
return (select array_agg(o.cadastral_id)
        from metraz.source_properties as p join metraz.source_objects as o on o.property_id = p.id
        where p.transaction_id = _cadastral_ids_sold.transaction_id and o.kind = any (asked_kinds) and o.cadastral_id is not null);

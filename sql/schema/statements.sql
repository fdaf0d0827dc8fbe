-- What the sources said, seen alike whatever it is of.

-- `rank` orders the statements of one version.
create or replace view metraz._statements as
select text 'footprint' as entity, id, key, source_id, dataset_id, is_official, is_current, 0::smallint as lod, version,
       0 as rank, digest, geom::geometry
from metraz.source_footprints
union all
select 'model', id, key, source_id, dataset_id, is_official, is_current, lod, version,
       metraz._recency(scan_year, edition), digest, geom::geometry
from metraz.source_models
union all
select 'transaction', id, key, source_id, dataset_id, origin <> 'table', true, 0::smallint, version, fidelity::int,
       digest, null::geometry
from metraz.source_transactions;

-- What tells the copies of one thing in a source. A lokalnyId is the same in either letter case. Any other id names a
-- thing only together with its outline.
create or replace function metraz._arrival_key(source_id text, is_official boolean, outline geometry) returns text
immutable parallel safe
return case when is_official then lower(source_id) else source_id || md5(outline::bytea) end;

-- Each county's newest complete edition of BDOT10k. Of two that tie, the later loaded.
create or replace view metraz._editions as
select distinct on (county) county, id as dataset_id, edition_version as version,
       coalesce(unreadable_keys, '{}') as unreadable_keys
from metraz.datasets
where edition_version is not null
order by county, edition_version desc, load_id desc;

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

-- The outline that the register last gave a building or a parcel, in any transaction.
create or replace function metraz._registered_outline(cadastral_id text) returns geometry
stable strict parallel safe
begin atomic
    select o.geom
    from metraz.source_objects as o
    join metraz.source_properties as p on p.id = o.property_id
    join metraz.source_transactions as t on t.id = p.transaction_id
    where o.cadastral_id = _registered_outline.cadastral_id and st_dimension(o.geom) = 2
    order by t.version desc nulls last, o.geom limit 1;
end;

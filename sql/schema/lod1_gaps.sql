-- Buildings that have both models show the true gap between a LoD1 top and the ridge. A county keeps the median ratio of
-- that gap to the shipped one, for each group of like buildings. Where most of a group have flat roofs, it is 0.

-- From the narrowest group to the widest. That takes in any height, so only pitched roofs teach it.
create or replace function metraz._lod1_groups(kind text, top_m float8, storeys float8, covered_m2 float8) returns text[]
immutable parallel safe
return array[
    coalesce(kind, '') || ', half metre ' || floor(top_m * 2)::text || ', storeys ' || coalesce(storeys, 0)::text
        || ', size ' || width_bucket(covered_m2, '{50, 90, 130, 250}'::float8[])::text,
    coalesce(kind, '') || ', metre ' || floor(top_m)::text || ', storeys ' || coalesce(storeys, 0)::text,
    coalesce(kind, '') || ', metre ' || floor(top_m)::text,
    coalesce(kind, '') || ', pitched'];

-- That of the narrowest group that is known, or NULL.
create or replace function metraz._lod1_gap_ratio(ratios jsonb, kind text, top_m float8, storeys float8, covered_m2 float8)
returns float8
language plpgsql immutable parallel safe set search_path from current as $$
declare
    groups constant text[] := metraz._lod1_groups(kind, top_m, storeys, covered_m2);
begin
    return coalesce(ratios -> groups[1], ratios -> groups[2], ratios -> groups[3], ratios -> groups[4]);
end $$;

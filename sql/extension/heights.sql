create or replace function _metraz_ridge_heights(
    lod1_height_m float8[], covered_m2 float8[], perimeter_m float8[], roof_type text[], is_in_poland boolean[]
) returns float8[]
language plpython3u immutable strict parallel safe as $$
from metraz_core.heights import ridge_height_m
return ridge_height_m(lod1_height_m, covered_m2, perimeter_m, roof_type, is_in_poland).tolist()
$$;

create or replace function _metraz_ridge_height(footprint geometry, h float8, lod float8, roof_type text)
returns float8
immutable parallel safe
return case
    when h is null or lod is null or footprint is null then null
    when lod >= 2 then h
    else (_metraz_ridge_heights(
        array[h], array[st_area(footprint)], array[st_perimeter(footprint)], array[roof_type],
        array[_metraz_is_in_poland(footprint)]))[1]
end;

create or replace function lod_corrected_height(geom geometry, h float8, lod float8, roof_type text default null)
returns float8
immutable parallel safe
return _metraz_ridge_height(
    _metraz_footprint(geom), _metraz_size(h, 'h'), _metraz_between(lod, 'lod', 1, 2.3), _metraz_roof(roof_type));

comment on function lod_corrected_height(geometry, float8, float8, text) is
'Ridge height in metres from the height h of a LoD1 or LoD2 model. A LoD2 height and a flat roof are left alone; '
'an unknown roof on a house-sized building is taken as pitched. NULL if geom, h or lod is NULL.';

create or replace function lod_corrected_height(geom geometry, h float8, lod text, roof_type text default null)
returns float8
immutable parallel safe
return lod_corrected_height(geom, h, case
    when lod is null or lod ~* '^\s*(lod)?\s*\d(\.\d)?\s*$' then substring(lod from '[\d.]+')
    else _metraz_refuse('lod', 'lod1 or lod2', quote_literal(lod))
end::float8, roof_type);

comment on function lod_corrected_height(geometry, float8, text, text) is
'Ridge height in metres, with the level of detail as text, such as ''lod1''. NULL if geom, h or lod is NULL.';

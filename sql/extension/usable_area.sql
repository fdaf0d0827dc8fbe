create or replace function _metraz_area(
    covered_m2 float8, perimeter_m float8, hull_m2 float8, width_m float8, h float8, sn float8, knee_wall float8, garage_area float8,
    roof_type text, norm text
) returns float8
language plpython3u immutable parallel safe cost 5000 as $$
from metraz_core.area import one_usable_area_m2
return one_usable_area_m2(covered_m2, perimeter_m, hull_m2, width_m, h, sn, knee_wall, garage_area, roof_type, norm)
$$;

create or replace function _metraz_garage(garage_area float8, covered_m2 float8) returns float8
immutable parallel safe
return _metraz_between(garage_area, 'garage_area', 0, floor(covered_m2));

-- PL/pgSQL keeps its expressions ready from row to row, where a SQL function would set them up again for each.
create or replace function _metraz_footprint_area(
    footprint geometry, h float8, sn float8, knee_wall float8, garage_area float8, roof_type text, norm text
) returns float8
language plpgsql immutable parallel safe cost 5000 set search_path from current as $$
declare
    covered_m2 constant float8 := st_area(footprint);
    perimeter_m constant float8 := st_perimeter(footprint);
begin
    return case when _metraz_why_no_house(covered_m2, perimeter_m, h, sn) is null
        then _metraz_area(covered_m2, perimeter_m, _metraz_hull_m2(footprint), _metraz_width_m(footprint), h, sn, knee_wall,
                          _metraz_garage(garage_area, covered_m2), roof_type, norm)
    end;
end $$;

create or replace function estimate_usable_area(
    geom geometry,
    h float8 default null,
    sn float8 default null,
    knee_wall float8 default null,
    roof_type text default null,
    garage_area float8 default null,
    norm text default 'PN-ISO 9836:1997'
) returns float8
immutable parallel safe
return case
    -- What is plainly a house goes straight to the model. This branch inlines, and so saves a quarter of the time.
    when num_nonnulls(knee_wall, roof_type, garage_area) = 0 and (h between 2 and 20) is not false
     and (sn between 1 and 5) is not false and _metraz_is_footprint(geom)
     and st_area(geom) between greatest(st_perimeter(geom), 25) and 500
    then _metraz_area(st_area(geom), st_perimeter(geom), _metraz_hull_m2(geom), _metraz_width_m(geom), h, sn, null, null, null, _metraz_norm(norm))
    else _metraz_footprint_area(
        _metraz_footprint(geom), _metraz_size(h, 'h'), _metraz_size(sn, 'sn'), _metraz_between(knee_wall, 'knee_wall', 0, 4),
        _metraz_size(garage_area, 'garage_area'), _metraz_roof(roof_type), _metraz_norm(norm))
end;

comment on function estimate_usable_area(geometry, float8, float8, float8, text, float8, text) is
'Usable area in m² from the footprint, the ridge height h in metres above ground, and the storeys sn, an attic '
'counting as one. sn is taken as true; for a count from BDOT10k, see estimate_usable_area_from_records. '
'knee_wall is in metres, and garage_area (built in; 0 for none) in m². Any argument but geom may '
'be NULL for unknown. NULL for what cannot be a house; estimate_usable_area_range says why.';

create or replace function _metraz_areas(
    covered_m2 float8[], perimeter_m float8[], hull_m2 float8[], width_m float8[], h float8[], sn float8[], norm text
) returns float8[]
language plpython3u immutable parallel safe cost 10000 as $$
from metraz_core.area import describe_houses, usable_area_m2
return usable_area_m2(describe_houses(covered_m2, h, sn, perimeter_m=perimeter_m, hull_m2=hull_m2, width_m=width_m), norm).tolist()
$$;

create or replace function estimate_usable_areas(
    geom geometry[], h float8[] default null, sn float8[] default null, norm text default 'PN-ISO 9836:1997'
) returns float8[]
immutable parallel safe cost 100000
begin atomic
    select case
        when cardinality(h) <> cardinality(geom) or cardinality(sn) <> cardinality(geom)
        then _metraz_refuse('h and sn', 'arrays as long as geom (' || cardinality(geom)::text || ')', 'of another length')::float8[]
        when cardinality(geom) = 0 then '{}'
        when geom is not null then array_replace(_metraz_areas(
            array_agg(case when _metraz_why_no_house(covered_m2, perimeter_m, height_m, storeys) is null then covered_m2 end),
            array_agg(perimeter_m), array_agg(hull_m2), array_agg(width_m), array_agg(height_m), array_agg(storeys), _metraz_norm(norm)), 'NaN', null)
    end
    -- "offset 0" makes each step run once for a row.
    from (select st_area(footprint) as covered_m2, st_perimeter(footprint) as perimeter_m,
                 _metraz_hull_m2(footprint) as hull_m2, _metraz_width_m(footprint) as width_m, height_m, storeys
          from (select _metraz_footprint(outline) as footprint, _metraz_size(height_m, 'h') as height_m,
                       _metraz_size(storeys, 'sn') as storeys
                from (select unnest(geom) as outline, unnest(h) as height_m, unnest(sn) as storeys) as given
                offset 0) as checked
          offset 0) as measured;
end;

comment on function estimate_usable_areas(geometry[], float8[], float8[], text) is
'estimate_usable_area for many houses at once, and several times faster: usable areas in m², in the order of the '
'arrays, with NULL for what cannot be a house. h (metres) and sn may be NULL or hold NULLs. NULL if geom is NULL.';

create or replace function _metraz_attic_area(
    width float8, length float8, knee_wall float8, pitch float8, norm text, deductions float8
) returns float8
language plpython3u immutable strict parallel safe as $$
from metraz_core.norms import attic_area_m2
return attic_area_m2(width, length, knee_wall, pitch, norm, deductions)
$$;

create or replace function attic_usable_area(
    width float8, length float8, knee_wall float8, pitch float8,
    norm text default 'PN-ISO 9836:1997', deductions float8 default 0
) returns float8
immutable parallel safe
return _metraz_attic_area(
    _metraz_size(width, 'width'), _metraz_size(length, 'length'), _metraz_between(knee_wall, 'knee_wall', 0, 4),
    _metraz_between(pitch, 'pitch', 0, 89), _metraz_norm(norm), _metraz_size(deductions, 'deductions'));

comment on function attic_usable_area(float8, float8, float8, float8, text, float8) is
'Usable area in m² of an attic under a symmetric gable. Width (across the ridge), length and knee wall are clear '
'dimensions in metres, pitch is in degrees, and deductions (stairs, partitions) are in m². NULL if a number is NULL.';

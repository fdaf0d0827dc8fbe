create or replace function _metraz_area(
    covered_m2 float8, h float8, sn float8, knee_wall float8, garage_area float8, roof_type text, norm text
) returns float8
language plpython3u immutable parallel safe cost 5000 as $$
from metraz_core.area import one_usable_area_m2
return one_usable_area_m2(covered_m2, h, sn, knee_wall, garage_area, roof_type, norm)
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
        then _metraz_area(covered_m2, h, sn, knee_wall, _metraz_garage(garage_area, covered_m2), roof_type, norm)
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
    then _metraz_area(st_area(geom), h, sn, null, null, null, _metraz_norm(norm))
    else _metraz_footprint_area(
        _metraz_footprint(geom), _metraz_size(h, 'h'), _metraz_size(sn, 'sn'), _metraz_between(knee_wall, 'knee_wall', 0, 4),
        _metraz_size(garage_area, 'garage_area'), _metraz_roof(roof_type), _metraz_norm(norm))
end;

comment on function estimate_usable_area(geometry, float8, float8, float8, text, float8, text) is
'Usable area in m² from the footprint, the ridge height h in metres above ground, and the storeys sn, an attic '
'counting as one. knee_wall is in metres, and garage_area (built in; 0 for none) in m². Any argument but geom may '
'be NULL for unknown. NULL for what cannot be a house; estimate_usable_area_range says why.';

create or replace function _metraz_areas(covered_m2 float8[], h float8[], sn float8[], roof_type text[], norm text)
returns float8[]
language plpython3u immutable parallel safe cost 10000 as $$
from metraz_core.area import describe_houses, usable_area_m2
return usable_area_m2(describe_houses(covered_m2, h, sn, roof_type=roof_type), norm).tolist()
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
            array_agg(height_m), array_agg(storeys), null, _metraz_norm(norm)), 'NaN', null)
    end
    -- "offset 0" makes each step run once for a row.
    from (select st_area(footprint) as covered_m2, st_perimeter(footprint) as perimeter_m, height_m, storeys
          from (select _metraz_footprint(outline) as footprint, _metraz_size(height_m, 'h') as height_m,
                       _metraz_size(storeys, 'sn') as storeys
                from (select unnest(geom) as outline, unnest(h) as height_m, unnest(sn) as storeys) as given
                offset 0) as checked
          offset 0) as measured;
end;

comment on function estimate_usable_areas(geometry[], float8[], float8[], text) is
'estimate_usable_area for many houses at once, and several times faster: usable areas in m², in the order of the '
'arrays, with NULL for what cannot be a house. h (metres) and sn may be NULL or hold NULLs. NULL if geom is NULL.';

-- Over arrays, since one call of the model costs about as much for a hundred houses as for one.
create or replace function _metraz_area_steps(
    covered_m2 float8[], h float8[], sn float8[], knee_wall float8[], garage_area float8[], roof_type text[],
    h_error float8[], lod2_area_m2 float8[], norm text, confidence float8,
    out low float8[], out estimate float8[], out high float8[], out note text[], out plain float8[],
    out lod2_factor float8[], out height_factor float8[]
)
language plpython3u immutable parallel safe cost 10000 as $$
from metraz_core.area import describe_houses
from metraz_core.intervals import usable_area_range
houses = describe_houses(covered_m2, h, sn, knee_wall, garage_area, roof_type)
return usable_area_range(houses, h_error, lod2_area_m2, norm, confidence)
$$;

create or replace function _metraz_locally_corrected(
    inout low float8, inout estimate float8, inout high float8, factor float8, widening float8
)
language plpython3u immutable strict parallel safe as $$
from metraz_core.intervals import locally_corrected
return locally_corrected(low, estimate, high, factor, widening)
$$;

create or replace function estimate_usable_area_range(
    out low float8, out estimate float8, out high float8, out note text,
    geom geometry,
    h float8 default null,
    sn float8 default null,
    knee_wall float8 default null,
    roof_type text default null,
    garage_area float8 default null,
    inout norm text default 'PN-ISO 9836:1997',
    confidence float8 default 0.9,
    h_error float8 default 0
)
language plpgsql immutable parallel safe cost 10000 set search_path from current as $$
declare
    footprint geometry := _metraz_footprint(geom);
begin
    perform _metraz_size(h, 'h'), _metraz_size(sn, 'sn'), _metraz_between(knee_wall, 'knee_wall', 0, 4),
            _metraz_size(garage_area, 'garage_area'), _metraz_size(h_error, 'h_error');
    roof_type := _metraz_roof(roof_type);
    norm := _metraz_norm(norm);
    confidence := _metraz_between(coalesce(confidence, 0.9), 'confidence', 0.01, 0.999);
    note := _metraz_why_no_house(st_area(footprint), st_perimeter(footprint), h, sn);
    if note is null then
        select r.low[1], r.estimate[1], r.high[1], r.note[1] into low, estimate, high, note
        from _metraz_area_steps(array[st_area(footprint)], array[h], array[sn], array[knee_wall],
                                array[_metraz_garage(garage_area, st_area(footprint))], array[roof_type], array[h_error],
                                null, norm, confidence) as r;
    end if;
end $$;

comment on function estimate_usable_area_range(geometry, float8, float8, float8, text, float8, text, float8, float8) is
'The estimate of estimate_usable_area with an interval, in m², and the norm that they follow. h_error is the '
'standard error of h in metres: 0 if surveyed, 0.5 from LoD2, 1 from LoD1. Where there is no estimate the three '
'numbers are NULL and note says why; otherwise note is NULL unless the inputs disagree.';

create or replace function estimate_usable_area_ranges(
    id bigint[],
    geom geometry[],
    h float8[] default null,
    sn float8[] default null,
    norm text default 'PN-ISO 9836:1997',
    confidence float8 default 0.9,
    h_error float8[] default null
) returns table (id bigint, low float8, estimate float8, high float8, note text)
immutable parallel safe cost 100000
begin atomic
    -- "offset 0" makes each step run once for a row.
    with checked as (
        select house_id, _metraz_footprint(outline) as footprint, _metraz_size(height_m, 'h') as height_m,
               _metraz_size(storeys, 'sn') as storeys, _metraz_size(error_m, 'h_error') as error_m
        from (select unnest(id) as house_id, unnest(geom) as outline, unnest(h) as height_m, unnest(sn) as storeys,
                     unnest(h_error) as error_m) as given
        where case when cardinality(geom) <> any (array[cardinality(id), cardinality(h), cardinality(sn), cardinality(h_error)])
                   then _metraz_refuse('id, h, sn and h_error', 'arrays as long as geom (' || cardinality(geom)::text || ')',
                                       'of another length') is null
                   else true end
        offset 0
    ), measured as (
        select house_id, st_area(footprint) as covered_m2, st_perimeter(footprint) as perimeter_m, height_m, storeys, error_m
        from checked offset 0
    ), judged as materialized (
        select *, _metraz_why_no_house(covered_m2, perimeter_m, height_m, storeys) as why_no_house from measured
    ), batch as (
        select array_agg(house_id) as ids, array_agg(covered_m2) as covered_m2, array_agg(height_m) as height_m,
               array_agg(storeys) as storeys, array_agg(error_m) as error_m
        from judged where why_no_house is null having count(*) > 0
    )
    select unnest(ids), unnest(r.low), unnest(r.estimate), unnest(r.high), unnest(r.note)
    from batch, _metraz_area_steps(covered_m2, height_m, storeys, null, null, null, error_m, null, _metraz_norm(norm),
                                   _metraz_between(coalesce(confidence, 0.9), 'confidence', 0.01, 0.999)) as r
    union all
    select house_id, null, null, null, why_no_house from judged where why_no_house is not null;
end;

comment on function estimate_usable_area_ranges(bigint[], geometry[], float8[], float8[], text, float8, float8[]) is
'estimate_usable_area_range for many houses at once: one row for each, under its id and in no set order, with areas '
'in m². h, sn and h_error may be NULL or hold NULLs. Where there is no estimate the numbers are NULL and note says why.';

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

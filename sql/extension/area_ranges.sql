-- Usable areas with their intervals.

-- Over arrays, since one call of the model costs about as much for a hundred houses as for one.
create or replace function _metraz_area_steps(
    covered_m2 float8[], perimeter_m float8[], hull_m2 float8[], width_m float8[], h float8[], sn float8[], h_error float8[], norm text,
    confidence float8, knee_wall float8[] default null, garage_area float8[] default null, roof_type text[] default null,
    is_sn_recorded boolean[] default null, lod2_area_m2 float8[] default null, eaves_m float8[] default null,
    lod1_top_m float8[] default null, party_wall_m float8[] default null, has_garage_apart boolean[] default null,
    out low float8[], out estimate float8[], out high float8[], out note text[], out plain float8[],
    out lod2_factor float8[], out height_factor float8[], out with_attic float8[], out attic_evidence float8[]
)
language plpython3u immutable parallel safe cost 10000 as $$
from metraz_core.area import describe_houses
from metraz_core.heights import roof_middle_m
from metraz_core.intervals import usable_area_range
middle_m = roof_middle_m(h, eaves_m, roof_type, lod1_top_m) if eaves_m else None
houses = describe_houses(covered_m2, h, sn, knee_wall, garage_area, roof_type, perimeter_m=perimeter_m, hull_m2=hull_m2, width_m=width_m,
                         party_wall_m=party_wall_m, has_garage_apart=has_garage_apart, roof_middle_m=middle_m)
return usable_area_range(houses, h_error, lod2_area_m2, norm, confidence, are_storeys_recorded=is_sn_recorded)
$$;

-- A range that took the storeys as true, as a county's attics and stated areas change it.
create or replace function _metraz_final_range(
    inout low float8, inout estimate float8, inout high float8, with_attic float8, attic_evidence float8, sn float8,
    attic_shares float8[], factor float8, widening float8, out attic_probability float8, out attic_factor float8
)
language plpython3u immutable parallel safe as $$
from metraz_core.intervals import one_final_range
return one_final_range((low, estimate, high), (with_attic, attic_evidence, sn), attic_shares, factor, widening)
$$;

create or replace function _metraz_area_note(note text, attic_probability float8) returns text
immutable parallel safe
return case when attic_probability >= 0.5 then 'probably an attic that the records omit; the range spans both readings'
            else note end;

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
        from _metraz_area_steps(array[st_area(footprint)], array[st_perimeter(footprint)], array[_metraz_hull_m2(footprint)], array[_metraz_width_m(footprint)],
                                array[h], array[sn], array[h_error], norm, confidence, array[knee_wall],
                                array[_metraz_garage(garage_area, st_area(footprint))], array[roof_type]) as r;
    end if;
end $$;

comment on function estimate_usable_area_range(geometry, float8, float8, float8, text, float8, text, float8, float8) is
'The estimate of estimate_usable_area with an interval, in m², and the norm that they follow. h_error is the '
'standard error of h in metres: 0 if surveyed, 0.5 from LoD2, 1 from LoD1. Where there is no estimate the three '
'numbers are NULL and note says why; otherwise note is NULL unless the inputs disagree.';

create or replace function estimate_usable_area_from_records(
    out low float8, out estimate float8, out high float8, out attic_probability float8, out note text,
    geom geometry,
    h float8 default null,
    sn float8 default null,
    roof_type text default null,
    attic_share float8 default null,
    inout norm text default 'PN-ISO 9836:1997',
    h_error float8 default 0.5
)
language plpgsql immutable parallel safe cost 10000 set search_path from current as $$
declare
    footprint geometry := _metraz_footprint(geom);
begin
    perform _metraz_size(h, 'h'), _metraz_size(sn, 'sn'), _metraz_size(h_error, 'h_error'),
            _metraz_between(attic_share, 'attic_share', 0, 1);
    roof_type := _metraz_roof(roof_type);
    norm := _metraz_norm(norm);
    note := _metraz_why_no_house(st_area(footprint), st_perimeter(footprint), h, sn);
    if note is null then
        select final.low, final.estimate, final.high, final.attic_probability, _metraz_area_note(r.note[1], final.attic_probability)
        into low, estimate, high, attic_probability, note
        from _metraz_area_steps(array[st_area(footprint)], array[st_perimeter(footprint)], array[_metraz_hull_m2(footprint)], array[_metraz_width_m(footprint)],
                                array[h], array[sn], array[h_error], norm, 0.9, roof_type => array[roof_type],
                                is_sn_recorded => array[true]) as r,
             _metraz_final_range(r.low[1], r.estimate[1], r.high[1], r.with_attic[1], r.attic_evidence[1], sn,
                                 array[attic_share, attic_share], null, null) as final;
    end if;
end $$;

comment on function estimate_usable_area_from_records(geometry, float8, float8, text, float8, text, float8) is
'estimate_usable_area_range for storeys from BDOT10k or the cadastre, which may omit an attic. sn is weighed against the '
'height, the width and the roof, and the 90% interval (m²) spans both readings. attic_share is the share of houses so recorded '
'that have room for an attic; NULL is 0.3 for one storey and 0.05 for two. attic_probability is NULL where none can be '
'missing: under a flat roof, and unless sn is 1 or 2.';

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
        select house_id, st_area(footprint) as covered_m2, st_perimeter(footprint) as perimeter_m,
               _metraz_hull_m2(footprint) as hull_m2, _metraz_width_m(footprint) as width_m, height_m, storeys, error_m
        from checked offset 0
    ), judged as materialized (
        select *, _metraz_why_no_house(covered_m2, perimeter_m, height_m, storeys) as why_no_house from measured
    ), batch as (
        select array_agg(house_id) as ids, array_agg(covered_m2) as covered_m2, array_agg(perimeter_m) as perimeter_m,
               array_agg(hull_m2) as hull_m2, array_agg(width_m) as width_m, array_agg(height_m) as height_m, array_agg(storeys) as storeys, array_agg(error_m) as error_m
        from judged where why_no_house is null having count(*) > 0
    )
    select unnest(ids), unnest(r.low), unnest(r.estimate), unnest(r.high), unnest(r.note)
    from batch, _metraz_area_steps(covered_m2, perimeter_m, hull_m2, width_m, height_m, storeys, error_m, _metraz_norm(norm),
                                   _metraz_between(coalesce(confidence, 0.9), 'confidence', 0.01, 0.999)) as r
    union all
    select house_id, null, null, null, why_no_house from judged where why_no_house is not null;
end;

comment on function estimate_usable_area_ranges(bigint[], geometry[], float8[], float8[], text, float8, float8[]) is
'estimate_usable_area_range for many houses at once: one row for each, under its id and in no set order, with areas '
'in m². h, sn and h_error may be NULL or hold NULLs. Where there is no estimate the numbers are NULL and note says why.';

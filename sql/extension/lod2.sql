-- What a LoD2 solid tells by itself.

create or replace function _metraz_faces(solid geometry) returns bytea
immutable strict parallel safe
return st_asbinary(case
    when geometrytype(solid) = 'MULTIPOLYGON' then st_force3dz(solid)
    else (select st_multi(st_collect(st_forcesfs(face.geom))) from st_dump(st_force3dz(solid)) as face
          where st_dimension(face.geom) = 2 and not st_isempty(face.geom))
end, 'NDR');

create or replace function _metraz_measure_lod2(
    faces bytea[], covered_m2 float8[], perimeter_m float8[], sn float8[], norm text,
    out roof_type text[], out eaves_m float8[], out ridge_m float8[], out pitch_deg float8[],
    out usable_area_m2 float8[], out floor_areas_m2 float8[]
)
language plpython3u immutable strict parallel safe cost 50000 as $$
from metraz_core.floors import measure_lod2
return measure_lod2(faces, covered_m2, perimeter_m, sn, norm)
$$;

create or replace function lod2_usable_area(
    out usable_area_m2 float8, out floor_areas_m2 float8[], out roof_type text, out eaves_m float8,
    out ridge_m float8, out pitch_deg float8, out note text,
    geom geometry,
    sn float8 default null,
    inout norm text default 'PN-ISO 9836:1997'
)
language plpgsql immutable parallel safe cost 50000 set search_path from current as $$
declare
    solid geometry := _metraz_in_metres(geom);
    footprint geometry := _metraz_dissolve(solid);
begin
    if st_ndims(solid) = 2 or st_zmflag(solid) = 1 then
        perform _metraz_refuse('geom', 'the 3D faces of a building', 'a flat outline');
    end if;
    sn := _metraz_size(sn, 'sn');
    norm := _metraz_norm(norm);
    note := _metraz_why_no_house(st_area(footprint), st_perimeter(footprint), st_zmax(solid) - st_zmin(solid), sn);
    if footprint is null then
        return;
    end if;
    select m.roof_type[1], m.eaves_m[1], m.ridge_m[1], m.pitch_deg[1], m.usable_area_m2[1],
           array(select area from unnest(m.floor_areas_m2) as area where area > 0)
    into roof_type, eaves_m, ridge_m, pitch_deg, usable_area_m2, floor_areas_m2
    from _metraz_measure_lod2(array[_metraz_faces(solid)], array[st_area(footprint)],
                              array[st_perimeter(footprint)], array[sn], norm) as m;
    note := coalesce(note, case
        when roof_type is null then 'the roof faces do not cover the footprint once'
        when usable_area_m2 is null then 'no part of the building has the headroom of a room'
    end);
    if note is not null then
        usable_area_m2 := null;
        floor_areas_m2 := null;
    end if;
end $$;

comment on function lod2_usable_area(geometry, float8, text) is
'Usable area in m² measured inside a LoD2 solid (3D faces, heights in metres), with each floor''s area from the '
'ground up, and the roof''s type, eaves, ridge (metres above the lowest point) and pitch (degrees). sn, if not NULL, '
'limits the floors. A built-in garage is counted. Where there is no area it is NULL and note says why.';

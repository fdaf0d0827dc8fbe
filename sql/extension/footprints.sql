-- From any building geometry to a footprint in metres, and whether it could be a house's.

-- A solid's walls flatten to lines, and its floor and roof to the same area twice.
create or replace function _metraz_dissolve(geom geometry) returns geometry
immutable strict parallel safe
return (
    select st_collectionextract(st_union(st_makevalid(st_forcesfs(face.geom), 'method=structure')), 3)
    from st_dump(st_force2d(geom)) as face
    where st_dimension(face.geom) = 2 and st_area(st_convexhull(face.geom)) > 1e-4
);

-- In Poland, always the national grid, so that every CRS gives the area that EPSG:2180 does. Elsewhere, UTM.
create or replace function _metraz_in_metres(geom geometry) returns geometry
language plpgsql immutable strict parallel safe set search_path from current as $$
declare
    corner geometry;
    lon float8;
    lat float8;
begin
    if st_isempty(geom) then
        return null;
    elsif st_dimension(geom) < 2 then
        perform _metraz_refuse('geom', 'a polygon, multipolygon or solid', 'a ' || lower(geometrytype(geom)));
    elsif st_hasarc(geom) or geometrytype(geom) in ('CURVEPOLYGON', 'MULTISURFACE') then
        geom := st_curvetoline(geom);
    end if;
    corner := st_point(st_xmin(geom), st_ymin(geom), st_srid(geom));
    if not abs(st_x(corner) + st_y(corner) + st_perimeter(geom)) < 'infinity' then
        perform _metraz_refuse('geom', 'made of finite coordinates', 'NaN or infinity');
    elsif st_srid(geom) in (0, 2180) then
        return geom;
    end if;

    corner := st_transform(corner, 4326);
    lon := st_x(corner);
    lat := st_y(corner);
    if abs(lon) > 180 or abs(lat) > 90 then
        perform _metraz_refuse('geom', 'within the range of its SRID', 'at ' || st_astext(corner, 1));
    end if;
    return st_transform(geom, case
        when lon between 14 and 24.2 and lat between 49 and 55 then 2180
        else case when lat < 0 then 32701 else 32601 end + least(floor((lon + 180) / 6)::int, 59)
    end);
end $$;

-- st_isvalid() would send the client a notice for each bad outline.
create or replace function _metraz_is_one_polygon(geom geometry) returns boolean
immutable parallel safe
return case when geometrytype(geom) in ('POLYGON', 'MULTIPOLYGON') and st_numgeometries(geom) = 1
    then st_isvalidreason(geom) = 'Valid Geometry' else false
end;

create or replace function _metraz_flatten(geom geometry) returns geometry
immutable parallel safe
return case when _metraz_is_one_polygon(geom) then st_force2d(geom) else _metraz_dissolve(geom) end;

-- Most geometries are a footprint already, and can be measured as they are.
create or replace function _metraz_is_footprint(geom geometry) returns boolean
immutable parallel safe
return case when st_srid(geom) in (0, 2180) then _metraz_is_one_polygon(geom) and not st_isempty(geom) else false end;

create or replace function _metraz_footprint(geom geometry) returns geometry
immutable parallel safe
return case when _metraz_is_footprint(geom) then geom else _metraz_flatten(_metraz_in_metres(geom)) end;

-- The area of the convex hull. What it has beyond the footprint's own shows wings.
create or replace function _metraz_hull_m2(footprint geometry) returns float8
immutable parallel safe
return case when st_npoints(footprint) <= 5 then st_area(footprint) else st_area(st_convexhull(footprint)) end;

create or replace function _metraz_short_side(box geometry) returns float8
immutable strict parallel safe
return st_perimeter(box) / 4 - sqrt(greatest((st_perimeter(box) / 4) ^ 2 - st_area(box), 0));

-- Of the smallest box around it. NULL for four corners, whose area and perimeter tell the model as much at no cost.
create or replace function _metraz_width_m(footprint geometry) returns float8
immutable parallel safe
return case when st_npoints(footprint) > 5 then _metraz_short_side(st_orientedenvelope(footprint)) end;

create or replace function _metraz_is_in_poland(geom geometry) returns boolean
immutable parallel safe
return case when st_srid(geom) in (0, 2180) then true else st_srid(_metraz_in_metres(geom)) = 2180 end;

create or replace function _metraz_why_no_house(covered_m2 float8, perimeter_m float8, h float8, sn float8)
returns text
immutable parallel safe
return case
    when h < 2 then 'the height is under 2 m, too low for a house'
    when h > 20 then 'the height is over 20 m, too tall for a house'
    when sn < 1 then 'there is less than one storey'
    when sn > 5 then 'there are more than five storeys, too many for a house'
    when covered_m2 is null then 'there is no footprint'
    when covered_m2 < 15 then 'the footprint is under 15 m², too small for a house'
    when covered_m2 > 1000 then 'the footprint is over 1000 m², too large for a house'
    when covered_m2 < 0.95 * perimeter_m then 'the footprint is a sliver, too narrow for a house'
end;

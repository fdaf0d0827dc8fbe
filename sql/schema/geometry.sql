-- Geometry rules that the loader and the public functions share.

create or replace function metraz.srid() returns int
stable parallel safe
return (select srid from metraz.installation);

comment on function metraz.srid() is 'The EPSG code of this database''s CRS. Every stored geometry is in it. Never NULL.';

-- NULL outside the box, where the projection may fail or mean nothing.
create or replace function metraz._placed(geom geometry, srid int, box geometry, database_srid int) returns geometry
immutable parallel safe
return case when geom @ box then st_transform(st_setsrid(geom, srid), database_srid) end;

create or replace function metraz._outline(geom geometry) returns geometry
immutable parallel safe
return st_multi(_metraz_flatten(geom));

-- Of a feature that should be a polygon: `geom` as it was read, `placed` from _placed() and `outline` from _outline().
create or replace function metraz._is_misplaced(geom geometry, placed geometry) returns boolean
immutable parallel safe
return placed is null and st_dimension(geom) = 2 and not st_isempty(geom);

create or replace function metraz._outline_problem(geom geometry, placed geometry, outline geometry) returns text
immutable parallel safe
return case
    when st_isempty(geom) then 'its geometry is empty'
    when st_dimension(geom) < 2 then 'it is a ' || lower(geometrytype(geom)) || ', not a polygon'
    when outline is null then 'its outline has no area'
    when st_numgeometries(placed) = 1 and abs(st_area(placed) / st_area(outline) - 1) > 0.05 then 'its outline crosses itself'
end;

create or replace function metraz._shared_m2(a geometry, b geometry) returns float8
immutable parallel safe
return case when a = b then st_area(a) when st_intersects(a, b) then st_area(st_intersection(a, b)) else 0 end;

-- Intersection over union, for outlines of about one size. One a third larger than the other is a
-- different building, or a rebuilt one, and gets 0 at no cost.
create or replace function metraz._likeness(a geometry, b geometry) returns float8
immutable parallel safe
return case
    when st_area(a) / st_area(b) not between 0.75 and 1 / 0.75 then 0
    else (st_area(a) + st_area(b)) / (st_area(a) + st_area(b) - metraz._shared_m2(a, b)) - 1
end;

-- Outlines from different surveys lie up to a metre apart. A shared id lets them lie further.
create or replace function metraz._same_outline(a geometry, b geometry, same_id boolean) returns boolean
immutable parallel safe
return case
    -- Most models were built on their footprint, and need no overlay to show it.
    when same_id and abs(st_area(a) / st_area(b) - 1) < 0.01 and (a ~= b or st_expand(a, 0.2) ~ b and st_expand(b, 0.2) ~ a)
    then true
    else metraz._likeness(a, b) >= case when same_id then 0.5 else 0.65 end
end;

create or replace function metraz._same_place(a geometry, b geometry) returns boolean
immutable parallel safe
return metraz._shared_m2(a, b) > 0.3 * least(st_area(a), st_area(b));

-- Whether `cover` takes a good part of an outline. The many outlines that one source copied from another need no overlay.
create or replace function metraz._covers_much(cover geometry, outline geometry) returns boolean
immutable parallel safe
return case when st_expand(cover, 1) ~ outline and st_expand(outline, 1) ~ cover then true
            else metraz._shared_m2(cover, outline) > 0.3 * st_area(outline) end;

-- The number of a square in a grid of 100 m.
create or replace function metraz._square(outline geometry) returns bigint
immutable parallel safe
return floor(st_xmin(outline) / 100) * 1e7 + floor(st_ymin(outline) / 100);

-- The numbers of all the squares, in a grid of 50 m, that a box reaches into.
create or replace function metraz._squares_under(box geometry) returns setof bigint
immutable parallel safe rows 2
begin atomic
    select east * 10000000 + north
    from generate_series(floor(st_xmin(box) / 50)::bigint, floor(st_xmax(box) / 50)::bigint) as east,
         generate_series(floor(st_ymin(box) / 50)::bigint, floor(st_ymax(box) / 50)::bigint) as north;
end;

-- Boxes that cover these outlines. Where many lie together one box stands for all, and saves an index probe for each.
create or replace function metraz._boxes_over(outlines geometry[]) returns setof geometry
immutable parallel safe rows 5000
begin atomic
    select unnest(case when count(*) >= 20 then array[st_setsrid(st_extent(geom)::geometry, min(st_srid(geom)))]
                       else array_agg(geom) end)
    from (select unnest(outlines) as geom) as each_outline
    where geom is not null
    group by floor(st_xmin(geom) / 300), floor(st_ymin(geom) / 300);
end;

-- A user's geometry in the database's CRS. SRID 0 is taken to be in it already, unless it can only be degrees.
create or replace function metraz._here(geom geometry) returns geometry
stable parallel safe
return st_transform(case
    when st_srid(geom) <> 0 then geom
    when geom @ st_makeenvelope(-180, -90, 180, 90) then st_setsrid(geom, 4326)
    else st_setsrid(geom, metraz.srid())
end, metraz.srid());

-- Orders the models of one version of a building. A new edition often reuses an old scan.
create or replace function metraz._recency(scan_year int, edition int) returns int
immutable parallel safe
return coalesce(scan_year, 0) * 10000 + coalesce(edition, 0);

-- Where a geometry would lie had its file, in `srid`, put the axes the other way round. NULL if nowhere near.
create or replace function metraz._swapped(geom geometry, srid int, box geometry) returns geometry
immutable parallel safe
return metraz._placed(st_setsrid(st_flipcoordinates(st_transform(geom, srid)), 0), srid, box, st_srid(geom));

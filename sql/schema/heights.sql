-- Steps through the index from one county to the next, and so does not read the whole country.
create or replace function metraz._counties() returns text[]
stable parallel safe
return array(
    with recursive found (county) as (
        select min(county) from metraz.derived_buildings
        union all
        select (select min(b.county) from metraz.derived_buildings as b where b.county > found.county)
        from found where county is not null)
    select county from found where county is not null);

-- A county's buildings and those in a frame 500 m around them. An inferred height is not given back as known.
create or replace function metraz._buildings_around(county text)
returns table (outline bytea, id bigint, is_own boolean, storeys float8, kind int, height_m float8)
stable parallel safe
begin atomic
    select st_asbinary(b.geom), b.id, b.county = _buildings_around.county, b.storeys,
           array_position('{garage, outbuilding, holiday_house, house, residential, apartment_block, other}', b.kind),
           case when b.height_source <> 'inferred' then b.height_m end
    from (select * from metraz.derived_buildings
          where geom && (select st_setsrid(st_expand(st_extent(geom), 500)::geometry, metraz.srid())
                         from metraz.derived_buildings as own where own.county = _buildings_around.county)
          offset 0) as b
    order by lower(b.source_id), b.geom;
end;

-- Why a building is not estimated whatever its height, or NULL.
create or replace function metraz._why_not_estimated(kind text, status text, covered_m2 float8, storeys float8) returns text
immutable parallel safe
return case
    when kind not in ('house', 'holiday_house', 'residential') then 'it is not recorded as a house'
    when status = 'ruined' then 'it is recorded as a ruin'
    -- The cadastre calls a house and a block of flats alike residential.
    when kind = 'residential' and storeys >= 4 then 'it has as many storeys as a block of flats'
    when kind is distinct from 'house' and covered_m2 > 500 then 'the footprint is too large for a house'
    when kind is null and covered_m2 < 25 then 'the footprint is too small for a house'
end;

-- The ways from what a sale says of its house to a building. Each is called for every sale, and keeps one plan.

-- Cadastral ids and BDOT10k's buildings are many to many, so the size must agree as well.
create or replace function metraz._building_named(cadastral_id text, footprint geometry) returns bigint
stable parallel safe set enable_seqscan = off set plan_cache_mode = force_generic_plan
begin atomic
    select id
    from (select id, source_id, geom, covered_area_m2, count(*) over () as rivals
          from metraz.derived_buildings
          where cadastral_ids @> array[cadastral_id] and coalesce(
              covered_area_m2 / st_area(footprint) between 0.75 and 1 / 0.75, cadastral_ids <@ array[cadastral_id])) as named
    order by case when rivals > 1 then metraz._likeness(geom, footprint) end desc nulls last, covered_area_m2 desc, source_id
    limit 1;
end;

create or replace function metraz._may_be_a_home(kind text, covered_m2 float8) returns boolean
immutable parallel safe
return coalesce(kind in ('house', 'holiday_house', 'residential', 'apartment_block'), covered_m2 >= 25);

-- A typed point often misses the walls by a few metres. It is then the nearest home's, if no other is about as near.
create or replace function metraz._building_at(point geometry) returns bigint
stable parallel safe set enable_seqscan = off set plan_cache_mode = force_generic_plan
begin atomic
    select id
    from (select id, away_m, lead(away_m) over nearest_first as next_away_m, row_number() over nearest_first as place
          from (select id, source_id, kind, covered_area_m2, st_distance(geom, point) as away_m
                from metraz.derived_buildings where st_dwithin(geom, point, 13)) as near
          where metraz._may_be_a_home(kind, covered_area_m2) or (away_m = 0 and kind = 'other')
          window nearest_first as (order by away_m, covered_area_m2 desc, source_id)) as ranked
    where place = 1 and (away_m = 0 or away_m <= 6 and (next_away_m < 2 * away_m + 1) is not true);
end;

-- The house on a sale's land: of the homes that lie mostly on it, or are numbered on its parcels, the only one.
-- Where no source gives kinds, it is one much larger than the rest, unless the deed lists other buildings.
create or replace function metraz._house_on(land geometry, parcel_ids text[], other_buildings bigint)
returns table (building_id bigint, candidates bigint, could_be_houses boolean)
stable parallel safe rows 1 set enable_seqscan = off set plan_cache_mode = force_generic_plan
begin atomic
    with standing as (
        select id, kind, covered_area_m2 from metraz.derived_buildings
        where geom && land and metraz._shared_m2(geom, land) > 0.6 * covered_area_m2
        union
        select b.id, b.kind, b.covered_area_m2
        from unnest(parcel_ids) as parcel_id, generate_series(1, 4) as number, metraz.derived_buildings as b
        where land is null and b.cadastral_ids @> array[parcel_id || '.' || number || '_BUD']
    ), homes as (
        select id, kind, covered_area_m2 from standing
        where metraz._may_be_a_home(kind, covered_area_m2)
        order by kind is null fetch first 1 rows with ties
    )
    select case when count(*) = 1 or (min(kind) is null and other_buildings = 0
                                      and max(covered_area_m2) > 1.5 * (array_agg(covered_area_m2 order by covered_area_m2 desc))[2])
                then (array_agg(id order by covered_area_m2 desc))[1] end,
           count(*), bool_and(covered_area_m2 <= 500 and kind is distinct from 'apartment_block')
    from homes;
end;

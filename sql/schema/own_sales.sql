-- A house's own sales are never evidence for it, however it is named and however they were entered.

create or replace function metraz._own_sales(here geometry) returns bigint[]
language plpgsql stable strict parallel safe set search_path from current
set jit = off set plan_cache_mode = force_generic_plan set enable_seqscan = off as $$
declare
    home geometry;
    is_in_home boolean;
    own bigint[];
begin
    select outline, st_dwithin(outline, here, 2) into home, is_in_home
    from (select geom as outline from metraz.derived_buildings
          where geom && st_expand(here, 6) and metraz._may_be_a_home(kind, covered_area_m2)
          union all
          select footprint from metraz._sold_houses where geom && st_expand(here, 40)) as outlines
    where st_dwithin(outline, here, 6)
    order by st_distance(outline, here), st_area(outline) desc limit 1;

    own := array(
        -- Sales of that house. A point beside it but off its plot is the neighbour's.
        select id from metraz._sold_houses
        where geom && st_expand(home, 5) and metraz._same_place(footprint, home) and (is_in_home or plot is null)
        union
        -- Sales of the land here, unless they were of another house on it.
        select id from metraz._sold_houses
        where plot && here and st_intersects(plot, here) and (is_in_home is not true or footprint is null)
        union
        -- Sales known only as a point, which no other house is nearer to.
        select id
        from (select id, geom, st_distance(geom, coalesce(home, here)) as away_m,
                     min(st_distance(geom, coalesce(home, here))) over () as nearest_m
              from metraz._sold_houses
              where geom && st_expand(coalesce(home, here), 10) and footprint is null and plot is null) as point
        where away_m <= 3 or away_m <= 10 and (home is not null or away_m <= nearest_m + 3) and not exists (
            select from metraz.derived_buildings as b
            where b.geom && st_expand(point.geom, 10) and metraz._may_be_a_home(b.kind, b.covered_area_m2)
              and st_distance(b.geom, point.geom) < away_m - 0.01
            union all
            select from metraz._sold_houses as s
            where s.geom && st_expand(point.geom, 40) and st_distance(s.footprint, point.geom) < away_m - 0.01));
    if own = '{}' then
        return own;
    end if;

    -- And whatever those show to be of the same house.
    return array(
        with found as (
            select s.id, s.duplicate_of, s.cadastral_id, s.plot, s.town, s.street, lower(s.house_number) as house_number,
                   s.footprint is null as is_point
            from unnest(own) as ids (id) join metraz._sold_houses as s using (id)
        )
        select id from found
        union
        select duplicate_of from found where duplicate_of is not null
        union
        select s.id from (select distinct cadastral_id from found) as named join metraz._sold_houses as s using (cadastral_id)
        union
        select s.id from metraz._sold_houses as s
        where s.geom && st_expand(here, 300) and (
            coalesce(s.duplicate_of, s.id) in (select coalesce(duplicate_of, id) from found)
            -- Two outlines under one address are a front house and a back one.
            or lower(s.house_number) in (select house_number from found)
               and (metraz._address_key(s.town, s.street, s.house_number), s.footprint is null)
                   in (select metraz._address_key(town, street, house_number), unnest(array[true, not is_point]) from found)
            or s.footprint is null and st_intersects(s.geom, (select st_union(plot) from found)))
        order by 1);
end $$;

-- Finds the walls that a house shares with other homes, and a garage on its parcel, wherever either may have changed.

-- A garage counts only within 50 m of its house, so that is as far as a change can reach.
create temp table changed_boxes on commit drop as
select st_expand(box, 50) as box
from metraz._boxes_over(array(select geom from changed_buildings
                              union all select geom from touched_land where entity = 'parcel')) as box;

-- The houses in those boxes, and whatever may bear on them. Joined by the squares of a grid, they need no index.
create temp table in_view on commit drop as
select distinct on (b.id) b.id, b.geom, b.kind, is_asked, metraz._may_be_a_home(b.kind, b.covered_area_m2) as is_home
from changed_boxes,
     lateral (select * from metraz.derived_buildings where geom && st_expand(box, 100) offset 0) as b,
     lateral (select b.geom && box and metraz._why_not_estimated(b.kind, b.status, b.covered_area_m2, b.storeys) is null
              as is_asked) as asked
where is_asked or b.kind = 'garage' or metraz._may_be_a_home(b.kind, b.covered_area_m2)
order by b.id, is_asked desc;
analyze in_view (id, kind, is_asked, is_home);

-- A table, so that the planner knows its size. On a guess, the join below is cut into so many batches that a city takes minutes.
create temp table on_grid on commit drop as
select id, geom, is_asked, is_home, square
from in_view, metraz._squares_under(st_expand(geom, 0.2)) as square where is_asked or is_home;
analyze on_grid (id, is_asked, is_home, square);

-- Outlines from one survey share a wall to within 0.2 m. The strip that catches it also takes in that much of each end wall.
create temp table party_walls on commit drop as
with pairs as materialized (
    select distinct on (house.id, other.id) house.id, house.geom, other.geom as other_geom
    from on_grid as house join on_grid as other using (square)
    where house.is_asked and other.is_home and other.id <> house.id
      and case when other.geom && st_expand(house.geom, 0.2) then st_dwithin(house.geom, other.geom, 0.2) end
)
select id, round(least(sum(shared_m), st_perimeter(geom) * 0.75)::numeric, 1)::float8 as party_wall_m
from (select id, geom, st_length(st_intersection(st_boundary(geom), st_buffer(other_geom, 0.2, 'join=mitre'))) - 0.4 as shared_m
      from pairs offset 0) as walls
where shared_m > 1
group by id, geom;

create temp table houses_by_garages on commit drop as
select distinct house.id
from (select st_pointonsurface(geom) as point from in_view
      where kind = 'garage' and exists (select from metraz.source_parcels) offset 0) as garage,
     lateral (select geom from metraz._parcels where st_intersects(geom, point) offset 0) as parcel,
     lateral (select id, geom from metraz.derived_buildings
              where geom && parcel.geom and geom && st_expand(point, 50) and kind is distinct from 'garage' offset 0) as house
where st_dwithin(house.geom, point, 50) and st_intersects(parcel.geom, st_pointonsurface(house.geom));
analyze party_walls, houses_by_garages;

with found as (
    select id, party_wall_m, case when garaged.id is not null then true end as has_garage_apart
    from in_view left join party_walls using (id) left join houses_by_garages as garaged using (id)
    where is_asked
), changed as (
    update metraz.derived_buildings as b
    set (party_wall_m, has_garage_apart) = (found.party_wall_m, found.has_garage_apart)
    from found
    where found.id = b.id and (b.party_wall_m, b.has_garage_apart) is distinct from (found.party_wall_m, found.has_garage_apart)
    returning b.id
)
insert into restated_buildings select id from changed;

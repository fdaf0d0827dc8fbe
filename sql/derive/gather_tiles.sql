-- Addresses are matched a tile of 2 km at a time, with all that lies within 200 m of the tile in view.

-- A changed building is listed as it was and as it is. Where the two are alike in outline and kind, no address minds.
create temp table stale_tiles on commit drop as
select st_makeenvelope(east * 2000, north * 2000, (east + 1) * 2000, (north + 1) * 2000, metraz.srid()) as tile
from (select distinct floor((st_xmin(geom) - 200) / 2000)::int as west, floor((st_xmax(geom) + 200) / 2000)::int as far_east,
                      floor((st_ymin(geom) - 200) / 2000)::int as south, floor((st_ymax(geom) + 200) / 2000)::int as far_north
      from (select geom from touched_land
            union all
            select geom from changed_buildings group by id, kind, geom having count(*) = 1) as changed
      where exists (select from metraz.source_addresses)) as spans,
     generate_series(west, least(far_east, west + 50)) as east, generate_series(south, least(far_north, south + 50)) as north
group by east, north;

-- An address that has gone is in no tile, and one that has not is matched again.
delete from metraz.derived_address_links
where address_id = any (array(select id from touched_land where entity = 'address' and id is not null));

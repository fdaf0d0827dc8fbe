-- Swapped axes in EPSG:2180 still land in Poland, so only what is already known can give them away.

create temp table sampled on commit drop as
select c.entity, c.row_no, c.file_no, c.key, c.is_official, c.geom,
       metraz._swapped(c.geom, c.srid, limits.box) as swapped
from candidates as c
join (select file_no, min(row_no) as first_row from candidates where geom is not null group by file_no) as f using (file_no)
join crs_limits as limits using (srid)
where c.row_no < f.first_row + 40 and c.geom is not null;
analyze sampled;

create temp table axis_faults on commit drop as
-- Most of the things that we know by their id, or as a user's earlier rows, would move.
select file_no, 'moves' as fault, max(moved_m) as distance_m
from (select s.file_no, st_distance(known.geom, s.geom) as moved_m, true as is_suspect
      from sampled as s,
           lateral (select geom from metraz._statements where key = s.key and entity <> 'street' and geom is not null limit 1) as known
      where s.is_official and s.entity <> 'transaction'
      union all
      select s.file_no, st_distance(pair.moved_from, s.geom), st_dwithin(pair.moved_from, s.swapped, 100)
      from sampled as s join own_pairs as pair using (entity, row_no)) as moves
group by file_no having avg((moved_m > 1000 and is_suspect is true)::int) > 0.5
union all
-- Most of its outlines are those of known buildings, but only when swapped.
select file_no, 'mirrors', max(st_distance(geom, swapped))
from sampled as s
where entity <> 'transaction' and st_dimension(geom) = 2 and st_distance(geom, swapped) > 1000
group by file_no
having avg(exists (select from metraz._statements as known
                   where known.entity in ('footprint', 'model', 'parcel', 'cadastral_building') and known.geom && s.swapped
                     and metraz._same_outline(known.geom, s.swapped, false))::int) > 0.5
union all
-- It lies too far from its county's other data to be in one county with it, or would lie much nearer if swapped.
select file_no, 'strays', max(away_m)
from read_parts as p
left join crs_limits as limits using (srid),
lateral (select min(st_distance(centre, p.centre)) as away_m,
                min(st_distance(centre, metraz._swapped(p.centre, p.srid, limits.box))) as swapped_away_m
         from known_centres where county = p.county) as county
group by file_no
having sum(placed) filter (where away_m > 100000 or away_m > greatest(20000, 3 * coalesce(swapped_away_m, away_m)))
       > sum(placed) / 2;

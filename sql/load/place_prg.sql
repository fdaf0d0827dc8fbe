-- Gives address points and streets the names that they link to, and brings them into the database's CRS.

create temp table place_names on commit drop as select distinct on (file_no, ref) * from staged_place_names order by file_no, ref;
analyze place_names, arrived_address_points (file_no, srid, town_ref, street_ref), arrived_streets (file_no, srid, town_ref);

create temp view named_points as
select a.file_no, a.source_id, a.srid, a.geom, a.version, coalesce(a.county, town.county, '') as county, a.commune,
       coalesce(a.town, town.name) as town, coalesce(a.street, street.name) as street, a.house_number, a.postcode,
       coalesce(a.town, town.name) is null or (a.street_ref is not null and street.name is null) as lacks_name
from arrived_address_points as a
left join place_names as town on (town.file_no, town.ref) = (a.file_no, a.town_ref)
left join place_names as street on (street.file_no, street.ref) = (a.file_no, a.street_ref);

insert into staged_rejections (file_no, source_id, code, reason)
select file_no, source_id, 'malformed', 'the town or street that it links to is not in the file' from named_points where lacks_name;

insert into staged_address_points (
    entity, file_no, source_id, key, version, rank, is_official, county, srid, commune, town, street, house_number, postcode,
    geom, digest, is_misplaced)
select 'address', file_no, name, lower(name), version, 0, true, county, srid, commune, town, street, house_number, postcode,
       point, md5(record_send(row(commune, town, street, house_number, postcode, point)))::uuid, point is null
from (select a.*, metraz._placed(st_centroid(geom), srid, box, database_srid) as point,
             metraz._id_or_hash(source_id, geom, metraz._address(town, street, house_number)) as name
      from named_points as a left join crs_limits using (srid) where not lacks_name offset 0) as placed;

-- A few communes write their points against their file's order of axes, and so far from the rest of their county.
update staged_address_points as a set geom = metraz._swapped(a.geom, a.srid, limits.box)
from (select file_no, county, st_point(avg(st_x(geom)), avg(st_y(geom)), metraz.srid()) as centre
      from staged_address_points where county <> '' group by file_no, county) as around,
     crs_limits as limits
where (around.file_no, around.county, limits.srid) = (a.file_no, a.county, a.srid)
  and case when a.geom <-> centre > 70000 then metraz._swapped(a.geom, a.srid, limits.box) <-> centre < 50000 end;

-- A square is kept as its edge.
insert into staged_streets (
    entity, file_no, source_id, key, version, rank, is_official, county, srid, name, geom, digest, is_misplaced, problem)
select 'street', file_no, own_id, lower(own_id), version, 0, true, county, srid, name, line,
       md5(record_send(row(name, line)))::uuid, placed is null, case when st_isempty(line) then 'it is a point, not a line' end
from (select *, st_multi(st_collectionextract(case when st_dimension(placed) = 2 then st_boundary(placed) else placed end, 2)) as line
      from (select s.file_no, s.srid, s.version, s.name, coalesce(s.county, town.county, '') as county,
                   metraz._id_or_hash(s.source_id, s.geom, s.name) as own_id,
                   metraz._placed(s.geom, s.srid, box, database_srid) as placed
            from arrived_streets as s left join crs_limits using (srid)
            left join place_names as town on (town.file_no, town.ref) = (s.file_no, s.town_ref) offset 0) as p
      offset 0) as l;

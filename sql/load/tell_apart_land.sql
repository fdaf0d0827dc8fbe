-- The cadastre gives one id to several outlines, and PRG to several stretches of a street.

create temp table repeated_ids on commit drop as
select entity, key from candidates
where entity in ('parcel', 'cadastral_building', 'street')
group by entity, key, file_no, version having count(*) > 1 and min(digest::text) <> max(digest::text);
analyze repeated_ids;

-- They are one parcel. Each row becomes the whole, and all but one are then set aside as copies.
update staged_parcels as part set (geom, digest) = (whole.geom, whole.digest)
from (select key, file_no, st_multi(st_union(geom order by digest)) as geom,
             md5(string_agg(digest::text, '' order by digest))::uuid as digest
      from staged_parcels join repeated_ids using (entity, key) group by key, file_no) as whole
where (whole.key, whole.file_no) = (part.key, part.file_no);

-- Buildings and streets are kept apart, under keys that start with the id.
update candidates set key = key || ' ' || md5(geom::bytea)
where entity <> 'parcel' and exists (select from repeated_ids) and (entity, key) in (table repeated_ids);

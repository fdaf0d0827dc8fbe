-- The cadastre gives one id to several outlines, and PRG to several stretches of a street. Each is kept, under a key
-- that starts with the id.

create temp table repeated_ids on commit drop as
select entity, key from candidates
where entity in ('parcel', 'cadastral_building', 'street')
group by entity, key, file_no, version having count(*) > 1 and min(digest::text) <> max(digest::text);
analyze repeated_ids;

update candidates set key = key || ' ' || md5(geom::bytea)
where exists (select from repeated_ids) and (entity, key) in (table repeated_ids);

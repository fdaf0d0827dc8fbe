-- A dataset is what one source says of one kind of thing in one county. A user's own files are each one too.

-- A version in the future dates nothing, and corners place a county as well as centres.
create temp table read_parts on commit drop as
select part.*, named.kind,
       case when is_official and county <> '' then county else f.name end as name, null::bigint as dataset_id,
       -- A statement of its kind, under any county, may have one of its keys.
       not is_official or exists (select from metraz.datasets as d where d.kind = named.kind) as may_be_known
from (select file_no, entity, lod, county, is_official, min(srid) as srid, count(geom) as placed,
             st_point(avg(st_xmin(geom)), avg(st_ymin(geom)), metraz.srid()) as centre,
             max(version) filter (where version < localtimestamp + interval '1 day') as version
      from candidates group by file_no, entity, lod, county, is_official) as part
join staged_files as f using (file_no),
lateral (select case entity
    when 'model' then 'lod' || lod when 'address' then 'addresses' when 'street' then 'streets' when 'parcel' then 'parcels'
    when 'cadastral_building' then 'cadastre' else f.source
end as kind) as named;

-- As they were before this load.
create temp table known_centres on commit drop as
select county, centre from metraz.datasets where county in (select county from read_parts) and county <> '';

insert into metraz.datasets as d (source, load_id, kind, name, county, is_official, centre, newest_version, loaded_at)
select this_load.source, this_load.id, kind, name, county, bool_or(is_official),
       st_point(sum(st_x(centre) * placed) / sum(placed), sum(st_y(centre) * placed) / sum(placed), metraz.srid()),
       max(version), now()
from read_parts, this_load
group by this_load.source, this_load.id, kind, name, county
on conflict (source, kind, name, county) do update
set centre = coalesce(excluded.centre, d.centre), newest_version = greatest(d.newest_version, excluded.newest_version),
    loaded_at = excluded.loaded_at;

update metraz.datasets as d set load_id = this_load.id from this_load where d.source = this_load.source;

create temp table source_datasets on commit drop as
select d.* from metraz.datasets as d join this_load using (source);
analyze source_datasets;

update read_parts as p set dataset_id = d.id
from source_datasets as d where (d.kind, d.name, d.county) = (p.kind, p.name, p.county);
analyze read_parts;

-- Decides, in one way for every kind of feature, what to store and how to count it.
-- What is stored depends only on this source's own earlier statement. The count also looks at other sources'.

create temp table compared on commit drop as
select c.entity, c.row_no, c.file_no, c.source_id, c.county, c.lod, c.is_official, c.digest, part.dataset_id,
       coalesce(c.version, '-infinity') as version, c.rank, copy.row_no is not null as is_copy,
       copy.conflicts_with is not null as is_conflict,
       case when c.is_official then c.key
            else coalesce(pair.key, format('own %s %s', (select id from this_load), c.row_no) || left(c.entity, 1)) end as key,
       stored.*
from candidates as c
join read_parts as part using (file_no, entity, lod, county, is_official)
left join lesser_copies as copy on (copy.entity, copy.row_no) = (c.entity, c.row_no)
left join (select p.entity, p.row_no, s.key
           from own_pairs as p, lateral (select key from metraz._statements where (entity, id) = (p.entity, p.stored_id) offset 0) as s
          ) as pair on (pair.entity, pair.row_no) = (c.entity, c.row_no),
lateral (
    select min(id) filter (where is_ours) as stored_id, count(*) filter (where not is_ours) > 0 as has_rival,
           bool_or(is_ours and is_newer) as ours_is_newer, bool_or(is_newer) as any_is_newer,
           bool_or(is_ours and ties and digest = c.digest and (c.is_official or dataset_id = part.dataset_id
                                                               and source_id = c.source_id)) as ours_is_same,
           bool_or(not is_ours and ties and digest = c.digest) as rival_is_same,
           min(dataset_id) filter (where not is_ours and ties and digest <> c.digest) as disputed_by
    from (select s.*, s.dataset_id = any (array(select id from source_datasets)) as is_ours,
                 (s.version, s.rank) is not distinct from (c.version, c.rank) as ties,
                 c.is_official and (coalesce(s.version, '-infinity'), s.rank) > (coalesce(c.version, '-infinity'), c.rank)
                     as is_newer
          from metraz._statements as s
          where s.entity = c.entity and s.key = case when c.is_official then c.key else pair.key end
            and (s.lod = c.lod or not c.is_official)) as statements
) as stored;

create temp table outcomes on commit drop as
select entity, row_no, file_no, source_id, key, county, lod, is_official, version, rank, dataset_id, stored_id, has_rival,
       disputed_by, not (is_copy or ours_is_newer is true or ours_is_same is true) as is_to_store,
       case
           when is_conflict then 'rejected'
           when is_copy then 'unchanged'
           when stored_id is null and not has_rival then 'added'
           when any_is_newer then 'older'
           when ours_is_same or (stored_id is null and rival_is_same) then 'unchanged'
           else 'changed'
       end as outcome
from compared;
analyze outcomes;

create temp table accepted on commit drop as select * from outcomes where is_to_store;
analyze accepted;

-- Being loaded last settles a tie, even where this source has not changed.
insert into contested select entity, key from outcomes where has_rival and is_to_store or disputed_by is not null;

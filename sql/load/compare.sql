-- Decides, in one way for every kind of feature, what to store and how to count it.
-- What is stored depends only on this source's own earlier statement. The count also looks at other sources'.

-- A user's row takes over the key of the row that it is paired with.
create temp table own_keys on commit drop as
select p.entity, p.row_no, s.key
from own_pairs as p, lateral (select key from metraz._statements where (entity, id) = (p.entity, p.stored_id) offset 0) as s;
analyze own_keys;

-- Only the features of which something is stored. On a county's first load there are none.
create temp table compared on commit drop as
select entity, row_no, min(id) filter (where is_ours) as stored_id, bool_or(not is_ours) as has_rival,
       bool_or(is_ours and is_newer) as ours_is_newer, bool_or(is_newer) as any_is_newer,
       bool_or(is_ours and ties and is_alike and is_named_alike) as ours_is_same,
       bool_or(not is_ours and ties and is_alike) as rival_is_same,
       min(dataset_id) filter (where not is_ours and ties and not is_alike) as disputed_by
from (select c.entity, c.row_no, s.id, s.dataset_id, s.dataset_id = any (array(select id from source_datasets)) as is_ours,
             (s.version, s.rank) is not distinct from (c.version, c.rank) as ties, s.digest = c.digest as is_alike,
             c.is_official or (s.dataset_id = part.dataset_id and s.source_id = c.source_id) as is_named_alike,
             c.is_official and (coalesce(s.version, '-infinity'), s.rank) > (coalesce(c.version, '-infinity'), c.rank) as is_newer
      from candidates as c
      join read_parts as part using (file_no, entity, lod, county, is_official)
      left join own_keys as pair using (entity, row_no),
      lateral (select * from metraz._statements as s
               where s.entity = c.entity and s.key = case when c.is_official then c.key else pair.key end
                 and (s.lod = c.lod or not c.is_official) offset 0) as s
      where exists (select from read_parts where may_be_known)) as each_statement
group by entity, row_no;
analyze compared (entity, row_no);

create temp table outcomes on commit drop as
select entity, row_no, c.file_no, c.source_id, county, lod, is_official, coalesce(c.version, '-infinity') as version, c.rank,
       case when is_official then c.key
            else coalesce(pair.key, format('own %s %s', (select id from this_load), row_no) || left(entity, 1)) end as key,
       part.dataset_id, stored_id, has_rival is true as has_rival, disputed_by,
       copy.row_no is null and ours_is_newer is not true and ours_is_same is not true as is_to_store,
       case
           when copy.conflicts_with is not null then 'rejected'
           when copy.row_no is not null then 'unchanged'
           when compared.row_no is null then 'added'
           when any_is_newer then 'older'
           when ours_is_same or (stored_id is null and rival_is_same) then 'unchanged'
           else 'changed'
       end as outcome
from candidates as c
join read_parts as part using (file_no, entity, lod, county, is_official)
left join (select entity, row_no, conflicts_with from lesser_copies) as copy using (entity, row_no)
left join own_keys as pair using (entity, row_no)
left join compared using (entity, row_no);
analyze outcomes;

create temp view accepted as select * from outcomes where is_to_store;

-- Being loaded last settles a tie, even where this source has not changed.
insert into contested select entity, key from outcomes where has_rival and is_to_store or disputed_by is not null;

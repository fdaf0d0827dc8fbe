-- A user's file is its current content. Its rows are paired with those that the source held before, by what they
-- say and not by their ids, which users renumber. A stored row that finds no pair has gone.

create temp table own_rows (
    is_new boolean, entity text, ref bigint, source_id text, geom geometry, marks text[]
) on commit drop;

-- Each mark is something that two rows may share, from the surest sign of being one thing to the weakest.
with buildings as (
    select true as is_new, entity, row_no as ref, source_id, geom
    from candidates as c
    where not is_official and entity <> 'transaction'
      and not exists (select from lesser_copies as copy where (copy.entity, copy.row_no) = (c.entity, c.row_no))
    union all
    select false, entity, id, source_id, geom from metraz._statements
    where dataset_id = any (array(select id from source_datasets where not is_official or county = ''))
      and not is_official and entity <> 'transaction'
)
insert into own_rows
select buildings.*, array[source_id || outline, outline, source_id || st_astext(st_snaptogrid(centre, 100)),
                          st_astext(st_snaptogrid(centre, 5))]
from buildings, lateral (select md5(geom::bytea) as outline, st_centroid(geom) as centre offset 0) as place;

with sales as (
    select true as is_new, row_no as ref, c.source_id, c.geom, c.digest, t.sold_on, t.price, t.written_place
    from candidates as c join read_transactions as t using (row_no)
    where c.entity = 'transaction' and not c.is_official
    union all
    select false, t.id, t.source_id, o.geom, t.digest, t.sold_on, t.price, t.written_place
    from metraz.source_transactions as t
    join metraz.source_properties as p on p.transaction_id = t.id
    left join metraz.source_objects as o on o.property_id = p.id and o.geom is not null
    where t.dataset_id = any (array(select id from source_datasets where kind = 'sales'))
)
insert into own_rows
select is_new, 'transaction', ref, source_id, geom,
       array[source_id || digest, digest::text, day || place, day || price, price || place, source_id || day,
             source_id || price, source_id || place]
from sales, lateral (select sold_on || ' ' as day, coalesce(st_astext(geom, 1), lower(written_place)) as place) as said;

create temp table own_pairs (entity text, row_no bigint, stored_id bigint, moved_from geometry) on commit drop;

do $$
begin
    for mark in 1..8 loop
        exit when (select count(distinct is_new) from own_rows) < 2;
        with numbered as (
            select *, row_number() over (partition by is_new, entity, marks[mark] order by ref) as place
            from own_rows where marks[mark] is not null
        ), pairs as (
            insert into own_pairs
            select entity, min(ref) filter (where is_new), min(ref) filter (where not is_new),
                   (array_agg(geom) filter (where not is_new))[1]
            from numbered group by entity, marks[mark], place having count(*) = 2
            returning *
        )
        delete from own_rows
        where (is_new, entity, ref) in (select true, entity, row_no from pairs
                                        union all select false, entity, stored_id from pairs);
        analyze own_rows (is_new, entity, ref);
    end loop;
end $$;
analyze own_pairs;

create temp table lost_rows on commit drop as
select r.entity, r.ref as id, r.source_id, r.geom, d.name as file
from own_rows as r, lateral (select dataset_id from metraz._statements where (entity, id) = (r.entity, r.ref) offset 0) as s
join source_datasets as d on d.id = s.dataset_id
where not r.is_new;

insert into metraz.removed (load_id, file, source_id, geom, facts)
select (select id from this_load), lost.file, lost.source_id, lost.geom, jsonb_strip_nulls(case lost.entity
    when 'footprint' then (
        select jsonb_build_object('storeys', storeys, 'height_m', height_m, 'usable_area_m2', usable_area_m2)
        from metraz.source_footprints where id = lost.id)
    when 'model' then (
        select jsonb_build_object('storeys', storeys, 'height_m', height_m, 'lod', lod)
        from metraz.source_models where id = lost.id)
    else (
        select jsonb_build_object(
            'sold_on', t.sold_on, 'price', t.price, 'vat', t.vat, 'market', t.market, 'transaction_kind', t.kind,
            'usable_area_m2', max(o.area) filter (where o.kind <> 'parcel'),
            'plot_area_m2', max(o.area) filter (where o.kind = 'parcel'),
            'address', coalesce(t.written_place, max(metraz._address(o.town, o.street, o.house_number))),
            'other_columns', t.other_columns)
        from metraz.source_transactions as t
        join metraz.source_properties as p on p.transaction_id = t.id
        join metraz.source_objects as o on o.property_id = p.id
        where t.id = lost.id group by t.id)
end)
from lost_rows as lost order by lost.entity, lost.id;

insert into withdrawn select entity, id from lost_rows;

-- Marks each sale that the user has excluded, in every telling of it.

with excluded as (
    select coalesce(s.duplicate_of, s.id) as kept_id, (array_agg(e.reason order by e.id desc))[1] as reason
    from metraz.excluded_sales as e join metraz.derived_sales as s on s.id = metraz._excluded_sale(e)
    group by 1
), next as (
    select s.id, excluded.reason
    from metraz.derived_sales as s left join excluded on excluded.kept_id = coalesce(s.duplicate_of, s.id)
    where s.id = any (array(
        select kept_id from excluded
        union select id from metraz.derived_sales where duplicate_of is not null or excluded_because is not null))
), changed as (
    update metraz.derived_sales as s set excluded_because = next.reason
    from next where next.id = s.id and s.excluded_because is distinct from next.reason
    returning s.county
)
insert into stale_counties (county) select distinct county from changed;

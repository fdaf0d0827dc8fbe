-- Marks each sale that the user has excluded, in every telling of it.

create temp table fitted_exclusions on commit drop as
select e.id, e.reason, coalesce(s.duplicate_of, s.id) as kept_id,
       s.transaction_key = any (e.transaction_keys) or (s.sold_on, s.price) = (e.sold_on, e.price) as is_sure
from metraz.excluded_sales as e join metraz.derived_sales as s on s.id = metraz._excluded_sale(e);

-- An exclusion keeps up with its sale, so that one edit after another cannot shake it off.
update metraz.excluded_sales as e
set (transaction_keys, cadastral_id, sold_on, price, stated_area_m2, geom, reach_m)
  = (now.transaction_keys, coalesce(now.cadastral_id, e.cadastral_id), now.sold_on, now.price, now.stated_area_m2,
     now.geom, now.reach_m)
from fitted_exclusions as fitted, metraz._marks_of_sale(fitted.kept_id) as now
where fitted.id = e.id and fitted.is_sure;

with excluded as (
    select kept_id, (array_agg(reason order by id desc))[1] as reason from fitted_exclusions group by kept_id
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
insert into stale_markets (county) select distinct county from changed;

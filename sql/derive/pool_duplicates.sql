-- A user's row that counts for a sale borrows what it does not say from the sale's other tellings.

with lent as (
    select other.duplicate_of as id,
           metraz._first(array_agg(case when other.is_own then other.told_plot_m2 else other.plot_area_m2 end order by rank)) as plot_m2,
           metraz._first(array_agg(case when other.is_own then t.vat else other.vat end order by rank)
                         filter (where other.price = kept.price)) as vat,
           max(other.other_buildings_m2) filter (where not other.is_own) as other_buildings_m2
    from (select id, rank from suspects) as ranked
    join metraz.derived_sales as other using (id)
    join metraz.derived_sales as kept on kept.id = other.duplicate_of
    join metraz.derived_transactions as t on t.key = other.transaction_key
    group by other.duplicate_of
), next as (
    select s.id, coalesce(s.told_plot_m2, lent.plot_m2) as plot_m2, coalesce(t.vat, lent.vat) as vat,
           coalesce(lent.other_buildings_m2, 0) as other_buildings_m2
    from metraz.derived_sales as s join metraz.derived_transactions as t on t.key = s.transaction_key left join lent on lent.id = s.id
    where s.is_own
), changed as (
    update metraz.derived_sales as s set (plot_area_m2, vat, other_buildings_m2) = (next.plot_m2, next.vat, next.other_buildings_m2)
    from next
    where next.id = s.id
      and (s.plot_area_m2, s.vat, s.other_buildings_m2) is distinct from (next.plot_m2, next.vat, next.other_buildings_m2)
    returning s.county
)
insert into stale_counties (county) select distinct county from changed;

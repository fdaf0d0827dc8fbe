-- A user's row that counts for a house's sale borrows what it does not say from the sale's other tellings, or from the cadastre.

with lent as (
    select other.duplicate_of as id,
           metraz._first(array_agg(case when other.is_own then other.told_plot_m2 else other.plot_area_m2 end order by rank)) as plot_m2,
           metraz._first(array_agg(case when other.is_own then t.vat else other.vat end order by rank)
                         filter (where other.price = kept.price)) as vat,
           max(other.other_buildings_m2) filter (where not other.is_own) as other_buildings_m2
    from (select id, rank from suspects) as ranked
    join metraz._sold_houses as other using (id)
    join metraz._sold_houses as kept on kept.id = other.duplicate_of
    join metraz.derived_transactions as t on t.key = other.transaction_key
    group by other.duplicate_of
), next as (
    select s.id, coalesce(s.told_plot_m2, lent.plot_m2, cadastre.area_m2) as plot_m2, coalesce(t.vat, lent.vat) as vat,
           array_remove(s.flags, 'plot_from_cadastre')
           || case when cadastre.area_m2 is not null then array['plot_from_cadastre'] end as flags,
           coalesce(lent.other_buildings_m2, 0) as other_buildings_m2
    from metraz._sold_houses as s join metraz.derived_transactions as t on t.key = s.transaction_key left join lent on lent.id = s.id
    left join lateral (
        select area_m2 from metraz._land(coalesce(s.parcel_ids, metraz._parcels_under(s.footprint))) as land
        where coalesce(s.told_plot_m2, lent.plot_m2) is null and exists (select from metraz.source_parcels)
          and (select count(*) from metraz._homes_on(land.geom)) <= 1 offset 0
    ) as cadastre on true
    where s.is_own
), changed as (
    update metraz._sold_houses as s
    set (plot_area_m2, vat, other_buildings_m2, flags) = (next.plot_m2, next.vat, next.other_buildings_m2, next.flags)
    from next
    where next.id = s.id
      and (s.plot_area_m2, s.vat, s.other_buildings_m2, s.flags)
          is distinct from (next.plot_m2, next.vat, next.other_buildings_m2, next.flags)
    returning s.county
)
insert into stale_counties (county) select distinct county from changed;

-- Whichever telling counts shows the user's other columns from all of them. Where two differ, the better telling's wins.
with told as materialized (
    select shown_in.id, jsonb_object_agg(cell.key, cell.value order by ranked.rank desc) as other_columns
    from (select id, rank from suspects where is_own) as ranked
    join metraz._sold_houses as s using (id)
    join metraz.derived_transactions as t on t.key = s.transaction_key,
    jsonb_each(t.other_columns) as cell,
    unnest(array[s.id, s.duplicate_of]) as shown_in (id)
    where shown_in.id is not null
    group by shown_in.id
), next as materialized (
    select id, told.other_columns
    from told full join (select id, other_columns from metraz._sold_houses where other_columns is not null) as shown using (id)
    where told.other_columns is distinct from shown.other_columns
)
update metraz._sold_houses as s set other_columns = next.other_columns from next where next.id = s.id;

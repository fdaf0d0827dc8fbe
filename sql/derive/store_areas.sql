-- The final areas: a stated one if there is one, else the estimate as the county's attics and stated areas have corrected it.

-- NumPy's NaN stands for NULL. A house of which nothing was learned keeps its estimate, and needs no row.
create temp table corrected_areas on commit drop as
select is_sale, id, round(nullif(attic_probability, 'NaN') * 100) / 100 as attic_probability,
       round(attic_factor * 1e5) / 1e5 as attic_factor, nullif(factor, 'NaN') as factor, nullif(widening, 'NaN') as widening,
       metraz._rounded_area(estimate_m2, nullif(factor, 'NaN')) as area_m2,
       metraz._rounded_area(low_m2, nullif(factor, 'NaN')) as low_m2, metraz._rounded_area(high_m2, nullif(factor, 'NaN')) as high_m2
from local_estimates where factor <> 'NaN' or attic_probability <> 'NaN';
analyze corrected_areas;

create temp table next_areas on commit drop as
select b.id as building_id, l.attic_probability, l.attic_factor, l.factor as local_factor, l.widening as local_widening,
       coalesce(k.area_m2, l.area_m2) as usable_area_m2, coalesce(k.area_m2, l.low_m2) as usable_area_low_m2,
       coalesce(k.area_m2, l.high_m2) as usable_area_high_m2, coalesce(k.source, 'estimate') as usable_area_source
from (select * from corrected_areas where not is_sale) as l
full join (select k.* from (select distinct county from stale_counties) as stale,
                lateral (select * from metraz._known_areas where county = stale.county offset 0) as k) as k on k.building_id = l.id
join metraz.derived_buildings as b on b.id = coalesce(l.id, k.building_id);
analyze next_areas;

-- Listed first, so that the statements below are planned for these counties' rows and do not scan the country's.
create temp table county_buildings on commit drop as
select b.id from (select distinct county from stale_counties) as stale,
                 lateral (select id from metraz.derived_buildings where county = stale.county offset 0) as b;
analyze county_buildings;

create temp table county_sales on commit drop as
select s.id from (select distinct county from stale_counties) as stale,
                 lateral (select id from metraz._sold_houses where county = stale.county offset 0) as s
union
select s.id from county_buildings as b join metraz._sold_houses as s on s.building_id = b.id;
analyze county_sales;

delete from metraz.derived_areas
where building_id = any (array(select id from county_buildings except select building_id from next_areas));

insert into metraz.derived_areas (
    building_id, attic_probability, attic_factor, local_factor, local_widening, usable_area_m2, usable_area_low_m2,
    usable_area_high_m2, usable_area_source)
select * from next_areas
except
select building_id, a.attic_probability, a.attic_factor, a.local_factor, a.local_widening, a.usable_area_m2,
       a.usable_area_low_m2, a.usable_area_high_m2, a.usable_area_source
from next_areas join metraz.derived_areas as a using (building_id)
on conflict (building_id) do update
set (attic_probability, attic_factor, local_factor, local_widening, usable_area_m2, usable_area_low_m2, usable_area_high_m2,
     usable_area_source)
  = (excluded.attic_probability, excluded.attic_factor, excluded.local_factor, excluded.local_widening,
     excluded.usable_area_m2, excluded.usable_area_low_m2, excluded.usable_area_high_m2, excluded.usable_area_source);

update metraz._sold_houses as s
set (attic_probability, attic_factor, local_factor, local_widening, usable_area_m2, usable_area_low_m2, usable_area_high_m2,
     usable_area_source)
  = (final.probability, final.for_attic, final.factor, final.widening, final.area_m2, final.low_m2, final.high_m2, final.source)
from (
    select s.id, coalesce(a.attic_probability, l.attic_probability) as probability,
           coalesce(a.attic_factor, l.attic_factor) as for_attic,
           coalesce(a.local_factor, l.factor) as factor, coalesce(a.local_widening, l.widening) as widening,
           coalesce(kept.stated_area_m2, s.stated_area_m2, a.usable_area_m2, l.area_m2, s.model_area_m2) as area_m2,
           coalesce(kept.stated_area_m2, s.stated_area_m2, a.usable_area_low_m2, l.low_m2, s.model_low_m2) as low_m2,
           coalesce(kept.stated_area_m2, s.stated_area_m2, a.usable_area_high_m2, l.high_m2, s.model_high_m2) as high_m2,
           case when kept.id is not null then kept.stated_area_source
                when s.stated_area_m2 is not null then s.stated_area_source
                else coalesce(a.usable_area_source, case when s.model_area_m2 is not null then 'estimate' end) end as source
    from metraz._sold_houses as s
    -- Every telling of a sale has the area of the one that counts.
    left join metraz._sold_houses as kept on kept.id = s.duplicate_of and kept.stated_area_m2 is not null
    left join metraz.derived_buildings as b on b.id = s.building_id
    left join metraz.derived_areas as a on a.building_id = s.building_id
         and (a.usable_area_source <> 'estimate' or s.model_area_m2 = b.model_area_m2)
    left join corrected_areas as l on l.is_sale and l.id = s.id
    where s.id in (select id from county_sales)
) as final
where final.id = s.id
  and (s.attic_probability, s.attic_factor, s.local_factor, s.local_widening, s.usable_area_m2, s.usable_area_low_m2,
       s.usable_area_high_m2, s.usable_area_source)
      is distinct from (final.probability, final.for_attic, final.factor, final.widening, final.area_m2, final.low_m2,
                        final.high_m2, final.source);

-- A sale over the border whose building lies here has changed its own county's market.
insert into stale_markets (county)
select county from stale_counties union select s.county from county_sales join metraz._sold_houses as s using (id);

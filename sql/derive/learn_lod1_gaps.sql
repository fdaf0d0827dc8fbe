-- Learns the gap above a LoD1 top from the buildings that have both models, and corrects those that have only LoD1.

create temp table gap_counties on commit drop as select distinct county from height_counties;

-- A group takes eight pairs. Ratios are rounded, so that a few more pairs seldom move a whole county's heights.
create temp table learned_gaps on commit drop as
select county, stock.centre, stock.pairs, coalesce(learned.ratios, '{}') as ratios
from gap_counties,
     lateral (select st_setsrid(st_centroid(st_extent(geom)::geometry), metraz.srid()) as centre,
                     count(*) filter (where height_source = 'lod2' and lod1_gap_m > 0.3) as pairs
              from metraz.derived_buildings as b where b.county = gap_counties.county) as stock,
     lateral (select jsonb_object_agg(name, round(greatest(ratio, 0) * 50) / 50) as ratios
              from (select name collate "C", percentile_cont(0.5) within group (order by (height_m - lod1_top_m) / lod1_gap_m) as ratio
                    from metraz.derived_buildings as b, unnest(metraz._lod1_groups(kind, lod1_top_m, recorded_storeys, covered_area_m2)) as name
                    where b.county = gap_counties.county and height_source = 'lod2' and lod1_gap_m > 0.3 and stock.pairs > 0
                      and (name not like '%, pitched' or (height_m - lod1_top_m) / lod1_gap_m >= 0.25)
                    group by 1 having count(*) >= 8) as groups) as learned
where stock.centre is not null;

delete from metraz.lod1_gaps where county in (table gap_counties except select county from learned_gaps);

insert into metraz.lod1_gaps (county, centre, pairs, ratios, pairs_used, ratios_used)
select county, centre, pairs, ratios, 0, '{}' from learned_gaps
on conflict (county) do update set (centre, pairs, ratios) = (excluded.centre, excluded.pairs, excluded.ratios);

-- A county with few pairs takes the groups that it lacks from the nearest county that has more.
with next_use as (
    select own.county, coalesce(lender.ratios, '{}') || own.ratios as ratios, own.pairs + coalesce(lender.pairs, 0) as pairs,
           own.ratios_used as earlier_ratios
    from metraz.lod1_gaps as own
    left join lateral (select * from metraz.lod1_gaps as other
                       where own.pairs < 1000 and other.pairs > own.pairs and other.ratios <> '{}'
                       order by other.pairs < 200, other.centre <-> own.centre, other.county limit 1) as lender on true
    where exists (select from gap_counties)
), stored as (
    update metraz.lod1_gaps as gaps set (ratios_used, pairs_used) = (next_use.ratios, next_use.pairs)
    from next_use where next_use.county = gaps.county and (ratios_used, pairs_used) <> (next_use.ratios, next_use.pairs)
)
insert into gap_counties select county from next_use where ratios <> earlier_ratios except table gap_counties;

-- A roof that an older LoD2 model shows has had its own correction. `offset 0` finds each ratio once.
with next_ridges as (
    select id, round((lod1_top_m + lod1_gap_m * coalesce(ratio, 1))::numeric, 2)::float8 as height_m,
           case when ratio < 0.25 then 'flat' end as roof_type
    from (select county, ratios_used || '{}' as ratios from metraz.lod1_gaps join gap_counties using (county) offset 0) as gaps,
         lateral (select id, lod1_top_m, lod1_gap_m,
                         metraz._lod1_gap_ratio(ratios, kind, lod1_top_m, recorded_storeys, covered_area_m2) as ratio
                  from metraz.derived_buildings as b
                  where b.county = gaps.county and height_source = 'lod1' and eaves_m is null and lod1_gap_m > 0 offset 0) as b
), changed as (
    update metraz.derived_buildings as b set (height_m, roof_type) = (next_ridges.height_m, next_ridges.roof_type)
    from next_ridges where next_ridges.id = b.id and (b.height_m, b.roof_type) is distinct from (next_ridges.height_m, next_ridges.roof_type)
    returning b.id, b.county
), counties as (
    insert into height_counties (county, changed) select county, count(*) from changed group by county
)
insert into restated_buildings select id from changed;

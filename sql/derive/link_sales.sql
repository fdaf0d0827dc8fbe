-- Finds each sold house's building, and so whether it is a house.

create temp table links on commit drop as
select s.id, coalesce(direct.id, on_land.building_id) as building_id, direct.id is null and on_land.candidates > 0 as is_by_parcel,
       on_land.could_be_houses
from sold_houses as s
cross join lateral (select coalesce(
    s.named_building_id,
    case when s.cadastral_id is not null then metraz._building_named(s.cadastral_id, s.footprint) end,
    case when s.footprint is not null then (
        select b.id from metraz.derived_buildings as b
        where b.geom && s.footprint and metraz._same_outline(b.geom, s.footprint, false)
        order by metraz._likeness(b.geom, s.footprint) desc, b.covered_area_m2 desc, b.source_id limit 1) end,
    case when s.point is not null and not s.is_placed_by_name then metraz._building_at(s.point) end
) as id offset 0) as direct
-- A house may stand on the parcel that its deed lists apart.
left join lateral (
    select * from (select 1 as turn, * from metraz._house_on(s.plot, s.parcel_ids, s.other_buildings)
                   union all
                   select 2, * from metraz._house_on(st_union(s.plot, s.other_land), null, s.other_buildings)) as tried
    where direct.id is null and s.footprint is null and s.point is null and candidates > 0
    order by turn limit 1
) as on_land on true;
analyze links;

create temp table linked_houses on commit drop as
select s.*, b.id as building_id, link.is_by_parcel, coalesce(b.geom, s.footprint) as outline, b.county as building_county,
       coalesce(b.covered_area_m2, round(st_area(s.footprint)::numeric, 2)::float8) as covered_m2,
       coalesce(c.storeys, b.storeys) as storeys, case when c.storeys is null then b.storeys_source else 'you' end as storeys_source,
       coalesce(c.height_m, b.height_m) as height_m,
       case when c.height_m is null then b.height_source else 'given' end as height_source,
       case when c.height_m is null then b.height_reach_m end as height_reach_m,
       -- With no eaves, a flat roof was only inferred along with the height.
       case when c.height_m is null or b.eaves_m is not null then b.roof_type end as roof_type, b.eaves_m, b.lod1_top_m, b.party_wall_m,
       b.has_garage_apart,
       case when c.height_m is null and (c.storeys is null or c.storeys = b.storeys) then b.lod2_area_m2 end as lod2_area_m2,
       coalesce(c.usable_area_m2, b.stated_area_m2) as surveyed_area_m2,
       b.id is null and s.footprint is not null and exists (
           select from metraz.derived_buildings as standing
           where standing.geom && s.footprint and metraz._same_place(standing.geom, s.footprint)) as was_rebuilt,
       case
           -- A user's row that does not say so may be of a flat.
           when b.kind = 'apartment_block' and s.written_area_m2 < b.covered_area_m2 / 2 then 'apartment_block'
           when s.origin = 'table' then null
           when b.kind = 'apartment_block' or b.storeys > 5 or (b.height_m > 20 and b.height_source <> 'inferred')
           then 'apartment_block'
           when size.m2 not between 25 and 500 then 'not_a_house_size'
           when size.m2 is null and link.could_be_houses is not true then 'size_unknown'
       end as why_no_sale
from sold_houses as s
join links as link using (id)
left join metraz.derived_buildings as b on b.id = link.building_id
left join lateral (
    select * from metraz._corrected_facts(b.key, s.cadastral_id, coalesce(s.footprint, case when b.id is null then s.point end))
    where exists (select from metraz.corrections)
) as c on true,
lateral (select coalesce(st_area(s.footprint), b.covered_area_m2, nullif(s.written_area_m2, 0)) as m2) as size;
analyze linked_houses;

insert into to_estimate (
    id, covered_m2, perimeter_m, outline_source, height_m, height_source, height_reach_m, storeys, roof_type, lod2_area_m2,
    storeys_source, hull_m2, width_m, eaves_m, lod1_top_m, party_wall_m, has_garage_apart)
select id, covered_m2, st_perimeter(outline), case when building_id is null then 'register footprint' else 'footprint' end,
       height_m, height_source, height_reach_m, storeys, roof_type, lod2_area_m2, storeys_source, _metraz_hull_m2(outline), _metraz_width_m(outline),
       eaves_m, lod1_top_m, party_wall_m, has_garage_apart
from linked_houses where why_no_sale is null;

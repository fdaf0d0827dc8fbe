-- The area that someone has stated for a building: the user, or else its latest sale.
create or replace view metraz._known_areas as
select distinct on (county, building_id) *
from (
    select county, id as building_id, stated_area_m2 as area_m2, 'user' as source,
           'infinity'::date as stated_on
    from metraz.derived_buildings where stated_area_m2 is not null
    union all
    select b.county, b.id, s.stated_area_m2, s.stated_area_source, metraz._believed_date(s.sold_on, s.flags)
    from metraz._sold_houses as s join metraz.derived_buildings as b on b.id = s.building_id
    where s.stated_area_m2 is not null and not s.is_repeat
) as stated
order by county, building_id, source = 'user' desc, stated_on desc, area_m2;

-- A county's estimated houses, each with its stated area if it has a believable one. A sale appears only if
-- its estimate is not its building's, and of one house's sales only the latest teaches.
create or replace function metraz._estimated_houses(county text)
returns table (is_sale boolean, id bigint, x float8, y float8, covered_m2 float8, perimeter_m float8, storeys float8,
               estimate_m2 float8, low_m2 float8, high_m2 float8, known_m2 float8, with_attic_m2 float8,
               attic_evidence float8)
stable parallel safe
begin atomic
    select false, b.id, st_x(st_centroid(b.geom)) as x, st_y(st_centroid(b.geom)) as y, b.covered_area_m2,
           st_perimeter(b.geom), b.storeys, b.model_area_m2, b.model_low_m2, b.model_high_m2,
           case when metraz._stated_area_flag(k.area_m2, b.covered_area_m2) is distinct from 'impossible_area' then k.area_m2 end,
           b.with_attic_m2, b.attic_evidence
    from metraz.derived_buildings as b
    left join metraz._known_areas as k on k.building_id = b.id and k.county = _estimated_houses.county
    where b.county = _estimated_houses.county and b.model_area_m2 is not null
    union all
    select true, s.id, st_x(s.geom), st_y(s.geom), s.covered_area_m2, st_perimeter(s.footprint), s.storeys,
           s.model_area_m2, s.model_low_m2, s.model_high_m2,
           case when b.model_area_m2 is null and 1 = row_number() over (
               partition by coalesce(s.cadastral_id, s.geom::text)
               order by s.stated_area_m2 is null, metraz._believed_date(s.sold_on, s.flags) desc, s.source_id)
           then s.stated_area_m2 end,
           s.with_attic_m2, s.attic_evidence
    from metraz._sold_houses as s left join metraz.derived_buildings as b on b.id = s.building_id
    where s.county = _estimated_houses.county and s.model_area_m2 is not null
      and s.model_area_m2 is distinct from b.model_area_m2
    order by x, y, 5, 8, 11;
end;

-- An area that stated ones have corrected is kept to a tenth, since its factor is known to three decimals.
create or replace function metraz._rounded_area(area_m2 float8, local_factor float8) returns float8
immutable parallel safe
return case when local_factor is null then round(area_m2 * 100) / 100 else round(area_m2 * 10) / 10 end;

-- Turns to_estimate into estimated, for buildings and for sales alike.

truncate estimated;

-- A guessed height is no reason to deny that something is a house.
update to_estimate set height_m = null, height_source = null where height_source = 'inferred' and height_m > 20;

with checked as (
    delete from to_estimate
    returning *, _metraz_why_no_house(covered_m2, perimeter_m, height_m, storeys) as why_no_house
), batches as (
    select array_agg(id) as ids, array_agg(covered_m2) as covered_m2, array_agg(height_m) as height_m,
           array_agg(storeys) as storeys, array_agg(null::float8) as unknown,
           array_agg(_metraz_roof(roof_type)) as roof_type, array_agg(lod2_area_m2) as lod2_area_m2,
           array_agg(metraz._height_error_m(height_source, height_reach_m)) as height_error_m,
           array_agg(concat_ws(', ', outline_source, height_source || ' height',
                               case when storeys is not null then 'storeys' end,
                               case when lod2_area_m2 is not null then 'lod2 floors' end)) as basis
    from checked where why_no_house is null
    group by id / 10000
)
insert into estimated
select e.id, round(e.area_m2::numeric, 2), round(e.low_m2::numeric, 2), round(e.high_m2::numeric, 2), e.basis, e.note,
       round(e.plain_m2::numeric, 2)
from batches,
     _metraz_area_ranges(covered_m2, height_m, storeys, unknown, unknown, roof_type, height_error_m, lod2_area_m2,
                         _metraz_norm(null), 0.9) as r,
     unnest(ids, r.estimate, r.low, r.high, basis, r.note,
            _metraz_areas(covered_m2, height_m, storeys, roof_type, _metraz_norm(null)))
         as e (id, area_m2, low_m2, high_m2, basis, note, plain_m2)
union all
select id, null, null, null, null, why_no_house, null from checked where why_no_house is not null;

analyze estimated;

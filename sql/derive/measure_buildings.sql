-- Roofs and floors from LoD2, and ridges from LoD1. PL/Python is called once for a batch, not for a row.

create temp table roofs on commit drop as
select batch.ids[r.place] as id, r.*
from (select array_agg(id) as ids, array_agg(roof_model_id) as model_ids, array_agg(covered_m2) as covered_m2,
             array_agg(storeys) as storeys
      from next_buildings where roof_model_id is not null
      group by id / 1000) as batch,
     metraz._measure_models(model_ids, covered_m2, storeys, null) as r;

-- A building with both models gets a ridge from its LoD1 too, as if its roof were unknown, to show how far off that is.
create temp table ridges on commit drop as
select r.*
from (select array_agg(b.id) as ids, array_agg(b.lod1_top_m) as top_m, array_agg(b.covered_m2) as covered_m2,
             array_agg(b.perimeter_m) as perimeter_m, array_agg(_metraz_is_in_poland(b.geom)) as is_in_poland,
             array_agg(case when b.height_source = 'lod1' then _metraz_roof(roofs.roof_type) end) as roof_type
      from next_buildings as b left join roofs using (id)
      where b.lod1_top_m is not null
      group by b.id / 10000) as batch,
     unnest(ids, _metraz_ridge_heights(top_m, covered_m2, perimeter_m, roof_type, is_in_poland)) as r (id, height_m);

-- Rounded before they are used, so that the figures shown are the ones that the area came from.
create temp table measured_buildings on commit drop as
select b.id, round(case when b.height_source = 'lod1' then ridges.height_m else b.height_m end::numeric, 2)::float8 as height_m,
       ridges.height_m - b.lod1_top_m as lod1_gap_m, roofs.roof_type,
       round(roofs.eaves_m::numeric, 2)::float8 as eaves_m, round(roofs.pitch_deg::numeric, 1)::float8 as pitch_deg,
       case when b.height_source = 'lod2' and b.why_no_house is null then roofs.area_m2 end as lod2_area_m2
from next_buildings as b left join roofs using (id) left join ridges using (id);
analyze measured_buildings;

insert into to_estimate (
    id, covered_m2, perimeter_m, outline_source, height_m, height_source, storeys, roof_type, lod2_area_m2, storeys_source,
    hull_m2, width_m, eaves_m, lod1_top_m)
select id, b.covered_m2, b.perimeter_m, 'footprint', m.height_m, b.height_source, b.storeys, m.roof_type, m.lod2_area_m2,
       b.storeys_source, _metraz_hull_m2(b.geom), _metraz_width_m(b.geom), m.eaves_m, b.lod1_top_m
from next_buildings as b join measured_buildings as m using (id)
where b.why_no_house is null;

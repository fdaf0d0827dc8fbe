-- Roofs and floors from LoD2, and ridges from LoD1. PL/Python is called once for a batch, not for a row.

create temp table roofs on commit drop as
select r.*
from (select array_agg(b.id) as ids, array_agg(_metraz_faces(m.surfaces)) as faces,
             array_agg(st_area(m.geom)) as covered_m2, array_agg(st_perimeter(m.geom)) as perimeter_m,
             array_agg(b.storeys) as storeys
      from next_buildings as b join metraz.source_models as m on m.id = b.roof_model_id
      group by b.id / 1000) as batch,
     _metraz_measure_lod2(faces, covered_m2, perimeter_m, storeys, _metraz_norm(null)) as m,
     unnest(ids, m.roof_type, m.eaves_m, m.pitch_deg, m.usable_area_m2, covered_m2)
         as r (id, roof_type, eaves_m, pitch_deg, area_m2, covered_m2);

create temp table ridges on commit drop as
select r.*
from (select array_agg(b.id) as ids, array_agg(b.height_m) as height_m, array_agg(b.covered_m2) as covered_m2,
             array_agg(b.perimeter_m) as perimeter_m, array_agg(_metraz_roof(roofs.roof_type)) as roof_type
      from next_buildings as b left join roofs using (id)
      where b.height_source = 'lod1'
      group by b.id / 10000) as batch,
     unnest(ids, _metraz_ridge_heights(height_m, covered_m2, perimeter_m, roof_type)) as r (id, height_m);

create temp table measured_buildings on commit drop as
select b.id, coalesce(ridges.height_m, b.height_m) as height_m, roofs.roof_type, roofs.eaves_m, roofs.pitch_deg,
       -- The model's outline may be a little off today's footprint.
       case when b.height_source = 'lod2' and b.why_no_house is null
            then roofs.area_m2 * b.covered_m2 / roofs.covered_m2 end as lod2_area_m2
from next_buildings as b left join roofs using (id) left join ridges using (id);
analyze measured_buildings;

insert into to_estimate
select id, b.covered_m2, b.perimeter_m, m.height_m, b.height_source, b.storeys, m.roof_type, m.lod2_area_m2, 'footprint'
from next_buildings as b join measured_buildings as m using (id)
where b.why_no_house is null;

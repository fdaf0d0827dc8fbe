-- Queues for a new estimate the houses whose surroundings or height have changed since they were stored, and their sales.

analyze restated_buildings;

insert into stale_transactions (key)
select transaction_key from metraz.derived_sales where building_id in (table restated_buildings);

insert into to_estimate (
    id, covered_m2, perimeter_m, outline_source, height_m, height_source, height_reach_m, storeys, roof_type, lod2_area_m2,
    storeys_source, hull_m2, width_m, eaves_m, lod1_top_m, party_wall_m, has_garage_apart)
select id, covered_area_m2, st_perimeter(geom), 'footprint', height_m, height_source, height_reach_m, storeys, roof_type,
       lod2_area_m2, storeys_source, _metraz_hull_m2(geom), _metraz_width_m(geom), eaves_m, lod1_top_m, party_wall_m, has_garage_apart
from metraz.derived_buildings
where id in (table restated_buildings) and metraz._why_not_estimated(kind, status, st_area(geom), storeys) is null;

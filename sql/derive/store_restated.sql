-- Stores the new estimates of houses that were stored before.

with stored as (
    update metraz.derived_buildings as b
    set (plain_area_m2, lod2_factor, height_factor, model_area_m2, model_low_m2, model_high_m2, estimate_basis, note,
         with_attic_m2, attic_evidence)
      = (e.plain_m2, e.lod2_factor, e.height_factor, e.area_m2, e.low_m2, e.high_m2, e.basis, e.note, e.with_attic_m2,
         e.attic_evidence)
    from estimated as e where e.id = b.id
    returning b.county
)
insert into stale_counties (county) select distinct county from stored;

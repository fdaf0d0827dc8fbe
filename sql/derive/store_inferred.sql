with stored as (
    update metraz.derived_buildings as b
    set (model_area_m2, model_low_m2, model_high_m2, estimate_basis, note, plain_area_m2)
      = (e.area_m2, e.low_m2, e.high_m2, e.basis, e.note, e.plain_m2)
    from estimated as e where e.id = b.id
    returning b.id, b.county
), sales as (
    insert into stale_transactions (id)
    select s.transaction_id from stored join metraz.derived_sales as s on s.building_id = stored.id
)
insert into stale_counties (county) select distinct coalesce(county, '') from stored;

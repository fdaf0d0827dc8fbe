with gone as (
    delete from metraz.derived_sales where transaction_id in (select id from stale_transactions) returning county
)
insert into stale_counties (county)
select coalesce(county, '') from gone
union select coalesce(building_county, case when building_id is null then county end, '') from next_sales
union select coalesce(county, building_county, '') from next_sales;

insert into metraz.derived_sales (
    id, transaction_id, building_id, cadastral_id, sold_on, price, vat, source_id, transaction_kind, market,
    property_right, town, street, house_number, plot_area_m2, other_buildings_m2, stated_area_m2, stated_area_source,
    covered_area_m2, storeys, height_m, height_source, model_area_m2, model_low_m2, model_high_m2, estimate_basis, note,
    county, flags, geom, footprint)
select s.id, s.transaction_id, s.building_id, s.cadastral_id, s.sold_on, s.price,
       coalesce(s.own_vat, case when not s.shares_deed then s.total_vat end), s.source_id, s.transaction_kind, s.market,
       s.property_right, s.town, s.street, s.house_number, nullif(round(s.plot_area_m2::numeric, 1), 0),
       round(s.other_buildings_m2::numeric, 1),
       coalesce(s.surveyed_area_m2, case when area.flag is null then s.written_area_m2 end),
       case when s.surveyed_area_m2 is not null or s.origin = 'table' then 'user' else 'register' end,
       s.covered_m2, s.storeys, s.height_m, s.height_source, e.area_m2, e.low_m2, e.high_m2, e.basis, e.note,
       coalesce(s.county, s.building_county),
       metraz._flags(
           metraz._date_flag(s.sold_on, s.loaded_on), metraz._price_flag(s.price), area.flag,
           case when s.share is null then 'share_unstated' end,
           case when s.doubtful_plot then 'doubtful_plot_area' end,
           case when s.was_rebuilt then 'rebuilt' end,
           case when s.is_duplicate then 'duplicate' end),
       coalesce(st_pointonsurface(s.outline), s.geom, s.place), s.outline
from next_sales as s
left join estimated as e using (id),
lateral (select metraz._stated_area_flag(
    s.written_area_m2, case when s.origin <> 'table' then coalesce(st_area(s.footprint), s.covered_m2) end) as flag) as area;

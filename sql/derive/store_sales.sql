-- Takes out the stale transactions' sales of every kind, and stores those of houses. Each keeps its id.

create temp table earlier_sales on commit drop as
with gone as (
    delete from metraz.derived_sales where transaction_key = any (array(table stale_keys))
    returning id, transaction_key as key, kind, coalesce(cadastral_id, '') as sold_id, county, building_id, block_id, sold_on,
              price
)
select *, row_number() over (partition by key, kind, sold_id order by id) as place from gone;
analyze earlier_sales;

insert into stale_markets (county) select distinct county from earlier_sales;

insert into stale_counties (county)
select county from earlier_sales where kind = 'house'
union select b.county from earlier_sales as s join metraz.derived_buildings as b on b.id = s.building_id where s.kind = 'house'
union select coalesce(building_county, county) from next_sales
union select coalesce(nullif(county, ''), building_county, '') from next_sales;

insert into metraz.derived_sales (
    id, transaction_key, dataset_id, source_id, is_own, building_id, cadastral_id, parcel_ids, sold_on, price, vat,
    transaction_kind, market, property_right, town, street, house_number, plot_area_m2, told_plot_m2, other_buildings_m2,
    stated_area_m2, stated_area_source, covered_area_m2, storeys, storeys_source, height_m, height_source, plain_area_m2,
    lod2_factor, height_factor, model_area_m2, model_low_m2, model_high_m2, estimate_basis, note, county, flags, geom,
    footprint, plot, fabric_type, with_attic_m2, attic_evidence)
select coalesce(earlier.id, nextval('metraz.derived_sales_id_seq')), s.key, s.dataset_id, s.source_id, s.origin = 'table',
       s.building_id, s.cadastral_id, s.parcel_ids, s.sold_on, s.price, s.vat, s.transaction_kind, s.market,
       s.property_right, s.town, s.street, s.house_number, land.m2, case when s.origin = 'table' then land.m2 end,
       round(s.outbuildings_m2::numeric, 1),
       coalesce(s.surveyed_area_m2, case when area.flag is null then s.written_area_m2 end),
       case when s.surveyed_area_m2 is not null or s.origin = 'table' then 'user' else 'register' end,
       s.covered_m2, s.storeys, s.storeys_source, s.height_m, s.height_source, e.plain_m2, e.lod2_factor, e.height_factor,
       e.area_m2, e.low_m2, e.high_m2, e.basis, e.note, coalesce(nullif(s.county, ''), s.building_county, ''),
       metraz._flags(
           metraz._date_flag(s.sold_on, s.loaded_on), metraz._price_flag(s.price), area.flag,
           case when s.share is null then 'share_unstated' end,
           case when s.doubtful_area then 'doubtful_plot_area' end,
           case when s.was_rebuilt then 'rebuilt' end,
           case when s.with_land then 'with_minor_land' end,
           case when s.is_by_parcel then case when s.building_id is null then 'building_unclear' else 'placed_by_parcel' end
                when s.is_placed_by_name and s.outline is null then 'building_unclear' end),
       spot.geom, s.outline, s.land,
       case when exists (select from metraz.fabric_types) then metraz.fabric_type_at(spot.geom) end,
       e.with_attic_m2, e.attic_evidence
from (select *, row_number() over (partition by key, cadastral_id order by identity) as turn from next_sales) as s
left join earlier_sales as earlier
       on (earlier.key, earlier.kind, earlier.sold_id, earlier.place) = (s.key, 'house', coalesce(s.cadastral_id, ''), s.turn)
left join estimated as e on e.id = s.id,
lateral (select nullif(round(s.land_m2::numeric, 1), 0) as m2) as land,
lateral (select coalesce(st_pointonsurface(s.outline), s.point, s.place) as geom offset 0) as spot,
lateral (select metraz._stated_area_flag(
    s.written_area_m2, case when s.origin <> 'table' then coalesce(st_area(s.footprint), s.covered_m2) end) as flag) as area
-- Neighbours on one page are read together by comparables().
order by spot.geom;

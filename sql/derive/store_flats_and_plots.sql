-- Stores the sales of flats and plots, each under the id that it had, and keeps the list of buildings with sold flats.

insert into stale_markets (county) select county from next_flats union select county from next_plots;

insert into metraz.derived_sales (
    id, kind, transaction_key, dataset_id, source_id, is_own, building_id, cadastral_id, sold_on, price, vat, transaction_kind,
    market, property_right, town, street, house_number, flat_number, rooms, floor, ancillary_area_m2, stated_area_m2,
    usable_area_m2, usable_area_low_m2, usable_area_high_m2, usable_area_source, storeys, height_m, height_source, county,
    flags, geom, fabric_type, block_id, placed_by, other_columns)
select coalesce(earlier.id, nextval('metraz.derived_sales_id_seq')), 'flat', s.key, dataset_id, source_id, origin = 'table',
       s.building_id, cadastral_id, s.sold_on, s.price, vat, transaction_kind, market, property_right, town, street,
       house_number, flat_number, rooms, floor, ancillary_area_m2, area_m2, area_m2, area_m2, area_m2,
       case when area_m2 is null then null when origin = 'table' then 'user' else 'register' end, storeys, height_m,
       height_source, s.county, flags, geom, fabric_type, s.block_id, placed_by, other_columns
from (select *, row_number() over (partition by key, cadastral_id order by identity, area_m2, price, id) as turn from next_flats) as s
left join earlier_sales as earlier
       on (earlier.key, earlier.kind, earlier.sold_id, earlier.place) = (s.key, 'flat', coalesce(s.cadastral_id, ''), s.turn)
-- A search reads a building's newest sales together.
order by s.block_id, s.sold_on, s.price, area_m2, source_id;

insert into metraz.derived_blocks (id, is_primary, geom)
select distinct on (block_id) block_id, market is not distinct from 'primary', metraz._block_point(geom)
from next_flats where block_id is not null
on conflict do nothing;

delete from metraz.derived_blocks as block
where id = any (array(select distinct block_id from earlier_sales))
  and not exists (select from metraz.derived_sales where block_id = block.id);

insert into metraz.derived_sales (
    id, kind, transaction_key, dataset_id, source_id, is_own, cadastral_id, parcel_ids, sold_on, price, vat, transaction_kind,
    market, property_right, town, street, house_number, plot_area_m2, zoning, land_use, plot_kind, width_m, shape, county,
    flags, geom, plot, fabric_type, other_columns)
select coalesce(earlier.id, nextval('metraz.derived_sales_id_seq')), 'plot', s.key, dataset_id, source_id, origin = 'table',
       cadastral_id, parcel_ids, s.sold_on, s.price, vat, transaction_kind, market, property_right, town, street,
       house_number, area_m2, zoning, use, plot_kind, width_m, shape, s.county, flags, geom, outline,
       case when exists (select from metraz.fabric_types) then metraz.fabric_type_at(geom) end, other_columns
from (select *, row_number() over (partition by key, cadastral_id order by area_m2, sale_id) as turn from next_plots) as s
left join earlier_sales as earlier
       on (earlier.key, earlier.kind, earlier.sold_id, earlier.place) = (s.key, 'plot', coalesce(s.cadastral_id, ''), s.turn)
order by geom;

-- Picks out the sales of bare land, measures them, and tells what kind of land each is.

create temp table land_deeds on commit drop as
select p.*, nullif(t.price, 0) as total, t.origin, metraz._share_is_whole(p.share) is not false as is_whole,
       p.why_no_sale = 'bare_land' as is_bare
from judged_properties as p join next_transactions as t using (key)
where deed in (select deed from judged_properties where why_no_sale = 'bare_land'
               except select deed from judged_properties where why_no_sale = 'premises');
analyze land_deeds;

create temp table land_objects on commit drop as
select distinct on (held.property_id, o.kind, coalesce(o.cadastral_id, o.id::text))
       held.property_id, p.deed, p.is_bare, o.id, o.kind, o.use, o.zoning, o.cadastral_id, o.area, o.area_unit, o.town, o.street,
       o.house_number, coalesce(o.geom, case when p.is_bare then metraz._registered_outline(o.cadastral_id) end) as geom
from land_deeds as p join deed_objects as held on held.property_id = p.id join metraz.source_objects as o on o.id = held.id
order by held.property_id, o.kind, coalesce(o.cadastral_id, o.id::text), o.id;
analyze land_objects;

-- A user's row gives its place and its area as two parcels, which are one.
create temp table land_parcels on commit drop as
select *, metraz._parcel_m2(area, area_unit, nullif(st_area(geom), 0)) as area_m2
from (select o.property_id, o.id, o.use, o.zoning, o.cadastral_id, o.area, o.area_unit, o.geom, o.town, o.street, o.house_number
      from land_objects as o join land_deeds as p on p.id = o.property_id
      where o.kind = 'parcel' and p.is_bare and p.origin <> 'table'
      union all
      select p.id, min(o.id), min(o.use), min(o.zoning), null, max(o.area), 'm2', metraz._first(array_agg(o.geom)), min(o.town),
             min(o.street), min(o.house_number)
      from land_objects as o join land_deeds as p on p.id = o.property_id
      where p.is_bare and p.origin = 'table' group by p.id) as parcel;
analyze land_parcels;

create temp table land_shapes on commit drop as
select property_id as id, string_agg(cadastral_id, ' ' order by cadastral_id) as parcel_ids, sum(area_m2) as area_m2,
       st_union(geom) as shape
from land_parcels group by property_id;
analyze land_shapes;

-- Those on which a building of the same deed stands.
create temp table built_on on commit drop as
select distinct p.id
from (select deed, house.outline as geom from land_deeds join linked_houses as house using (id)
      union all
      select deed, geom from land_objects where kind = 'building' and not is_bare) as building
join land_deeds as p using (deed) join land_shapes as land using (id)
where st_intersects(land.shape, st_pointonsurface(building.geom));
analyze built_on;

-- Land that was sold with a building is a sale only if it has a price of its own, and nothing of the deed stands on it.
create temp table bare_lands on commit drop as
select p.deed, p.key, p.id, p.identity, p.is_whole, p.share, p.property_right, p.vat, p.land_area, land.shape,
       case when not metraz._exceeds_total(p.price, p.total) then p.total end as total,
       coalesce(land.parcel_ids, p.id::text) as thing, land.area_m2 * metraz._share(p.share) as share_m2, own.price as own_price,
       case
           when not p.is_whole then 'share'
           when p.missing_kinds && '{parcel}' then 'missing_parts'
           when not deed.is_all_bare and (own.price is null or built_on.id is not null) then 'bare_land'
           else placed.why_no_sale
       end as why_no_sale
from land_deeds as p
join (select deed, bool_and(is_bare is true) as is_all_bare, count(distinct identity) as properties,
             case when count(price) = count(*) then sum(price) end as prices
      from land_deeds group by deed) as deed using (deed)
left join placed_rows as placed using (key)
left join land_shapes as land using (id)
left join built_on using (id),
lateral (select case
    -- The national tables merge properties whose figures are alike. The price is then that of only one.
    when p.origin = 'flat' and p.is_whole and metraz._exceeds_total(p.total, deed.prices) then null
    when p.price < p.total or p.total is null then nullif(p.price, 0)
    when deed.properties = 1 and not metraz._exceeds_total(p.price, p.total) then p.price
end as price) as own
where p.is_bare;
analyze bare_lands;

-- A deed's whole properties are one sale, unless each has its own price and they lie apart.
create temp table plot_parts on commit drop as
select *, min(id) over (partition by deed, piece) as sale_id
from (select *, case when bool_and(own_price is not null) over each_deed
                     then coalesce(st_clusterdbscan(shape, 15, 1) over each_deed, -id) end as piece
      from (select distinct on (deed, thing) * from bare_lands where why_no_sale is null order by deed, thing, key) as each_once
      window each_deed as (partition by deed)) as pieces;
analyze plot_parts;

create temp table plot_zonings on commit drop as
select zoning, metraz._zone_codes(zoning) as codes from (select distinct zoning from land_parcels where zoning is not null) as each_once;

-- A parcel under a tenth of the land, such as its drive, does not tell its zoning or its use.
create temp table plot_lands on commit drop as
with parcels as (
    select *, (area_m2 < 0.1 * sum(area_m2) over (partition by sale_id)) is not true
              or area_m2 = max(area_m2) over (partition by sale_id) as is_major
    from (select distinct on (part.sale_id, coalesce(o.cadastral_id, o.id::text)) part.sale_id, o.*, z.codes
          from plot_parts as part join land_parcels as o on o.property_id = part.id left join plot_zonings as z using (zoning)
          order by part.sale_id, coalesce(o.cadastral_id, o.id::text), o.id) as each_once
)
select sale_id, array_agg(cadastral_id order by cadastral_id) filter (where cadastral_id is not null) as parcel_ids,
       (array_agg(cadastral_id order by area_m2 desc nulls last, cadastral_id))[1] as cadastral_id,
       case when count(area_m2) = count(*) then sum(area_m2) end as area_m2,
       bool_or(metraz._is_doubtful_parcel_area(area, area_unit, area_m2, st_dimension(geom) = 2)) as is_doubtful,
       metraz._outline(st_union(geom) filter (where st_dimension(geom) = 2)) as outline,
       metraz._first(array_agg(st_pointonsurface(geom) order by area_m2 desc nulls last, cadastral_id)) as point,
       metraz._first(array_agg(use order by use = 'transport', area_m2 desc nulls last, cadastral_id) filter (where is_major)) as use,
       string_agg(array_to_string(codes, ';'), ';') filter (where is_major) as zones,
       bool_or(is_major and use in ('farm', 'forest') and coalesce(codes, '{BP}') = '{BP}') as has_unzoned_field,
       (array_agg(array[town, street, house_number] order by street is null, town is null, area_m2 desc, cadastral_id))[1:1] as address
from parcels group by sale_id;
analyze plot_lands;

-- Shares sold with it are of its road. They are minor up to a quarter of its area, or 300 m².
create temp table plot_prices on commit drop as
select sale.*, coalesce(sale.own_price, case when shares.unpriced_m2 <= greatest(300, sale.area_m2 / 4) or shares.unpriced_m2 is null
                                             then nullif(greatest(sale.total - coalesce(shares.prices, 0), 0), 0) end) as price,
       sale.own_price is null and shares.unpriced > 0 as with_shares
from (select sale_id, deed, min(key) as key, case when count(total) = count(*) then min(total) end as total, min(property_right) as property_right,
             bool_or(share is null) as lacks_share, sum(share_m2) as area_m2, sum(land_area) as land_area,
             case when count(own_price) = count(*) and not metraz._exceeds_total(sum(own_price), min(total))
                  then sum(own_price) end as own_price,
             case when count(vat) = count(*) then case when metraz._is_vat_rate(max(vat)) then max(vat) else sum(vat) end end as vat
      from plot_parts group by sale_id, deed) as sale
left join (select deed, sum(own_price) as prices, count(*) filter (where own_price is null) as unpriced,
                  sum(case when is_whole then 'infinity' else share_m2 end) filter (where own_price is null) as unpriced_m2
           from bare_lands where why_no_sale is not null group by deed) as shares using (deed);
analyze plot_prices;

-- The other transactions that a deed was entered as.
update bare_lands set why_no_sale = 'same_deed'
where why_no_sale is null and not exists (select from plot_prices as sale where sale.key = bare_lands.key);

create temp table next_plots on commit drop as
select sale.sale_id, sale.key, t.source_id, t.dataset_id, t.origin, t.sold_on, t.market, t.other_columns, sale.price,
       sale.property_right, case when t.origin = 'table' then coalesce(t.kind, 'open_market') else t.kind end as transaction_kind,
       coalesce(stated.vat, metraz._evident_vat(sale.price)) as vat,
       land.cadastral_id, coalesce(land.parcel_ids, placed.parcel_ids) as parcel_ids, sized.outline, sized.area_m2,
       coalesce(land.point, placed.point, st_pointonsurface(placed.plot)) as geom, land.use, zoned.zoning, measured.width_m,
       metraz._plot_shape(sized.outline, measured.width_m) as shape,
       metraz._plot_kind(zoned.zoning, land.use, sized.area_m2, measured.width_m, land.has_unzoned_field) as plot_kind,
       coalesce(metraz._county_in(coalesce(land.cadastral_id, placed.parcel_ids[1])), t.county) as county,
       coalesce(placed.town, land.address[1][1]) as town, coalesce(placed.street, land.address[1][2]) as street,
       coalesce(placed.house_number, land.address[1][3]) as house_number,
       metraz._flags(
           metraz._date_flag(t.sold_on, t.loaded_on), metraz._price_flag(sale.price),
           case when sale.lacks_share then 'share_unstated' end,
           case when land.is_doubtful then 'doubtful_plot_area' end,
           case when sale.with_shares and sale.price is not null then 'with_minor_land' end,
           case when stated.vat is null and metraz._evident_vat(sale.price) > 0 then 'vat_assumed' end,
           case when built.sale_id is not null then 'with_buildings' end) as flags
from plot_prices as sale
join next_transactions as t using (key)
left join placed_rows as placed using (key)
left join plot_lands as land using (sale_id)
left join (select distinct part.sale_id from plot_parts as part join land_objects as o on o.property_id = part.id
           where o.kind = 'building') as built using (sale_id),
lateral (select coalesce(land.outline, metraz._outline(placed.plot)) as outline,
                nullif(round(coalesce(land.area_m2, st_area(placed.plot),
                                      case when land.sale_id is null then metraz._parcel_m2(sale.land_area, null, null) end)::numeric, 1),
                       0)::float8 as area_m2 offset 0) as sized,
lateral (select metraz._vat(sale.price, coalesce(sale.vat, case when sale.price = t.price or metraz._is_vat_rate(t.vat) then t.vat end))
         as vat) as stated,
lateral (select metraz._plot_width_m(sized.outline) as width_m offset 0) as measured,
lateral (select string_agg(distinct code, ';' order by code) as zoning from string_to_table(land.zones, ';') as code) as zoned;
analyze next_plots;

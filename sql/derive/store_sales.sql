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
    county, flags, geom, footprint, is_own, plain_area_m2, fabric_type)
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
       spot.geom, s.outline, s.origin = 'table', e.plain_m2,
       case when exists (select from metraz.fabric_types) then metraz.fabric_type_at(spot.geom) end
from next_sales as s
left join estimated as e using (id),
lateral (select coalesce(st_pointonsurface(s.outline), s.geom, s.place) as geom offset 0) as spot,
lateral (select metraz._stated_area_flag(
    s.written_area_m2, case when s.origin <> 'table' then coalesce(st_area(s.footprint), s.covered_m2) end) as flag) as area
-- Neighbours on one page are read together by comparables().
order by spot.geom;

select metraz._analyze_grown_tables();

-- A user's own sale belongs to the market around it, and may be one that the register or another table has too.
-- Of such twins we keep one with a stated area, then the user's, then the later loaded.
with superseded as (
    select case when (own.stated_area_m2 is not null, true, own.id) > (twin.stated_area_m2 is not null, twin.is_own, twin.id)
                then twin.id else own.id end as id
    from metraz.derived_sales as own,
         lateral (select * from metraz.derived_sales as twin
                  where st_dwithin(twin.geom, own.geom, 30) and twin.sold_on = own.sold_on and twin.id <> own.id
                    and st_dwithin(coalesce(twin.footprint, twin.geom), own.geom, 3) offset 0) as twin
    -- As joins, the planner may put these first, and pair every transaction with every other.
    where own.is_own and (select dataset_id from metraz.source_transactions where id = own.transaction_id)
                      <> (select dataset_id from metraz.source_transactions where id = twin.transaction_id)
), next as materialized (
    select s.id, s.county as old_county, s.id in (select id from superseded) as is_superseded,
           case when s.is_own and s.building_id is null and s.cadastral_id is null then (
               select near.county from metraz.derived_sales as near
               where not near.is_own and st_dwithin(near.geom, s.geom, 3000)
                 and exists (select from metraz.source_transactions where origin <> 'table')
               order by near.geom <-> s.geom limit 1) else s.county end as county
    from metraz.derived_sales as s
    where s.id = any (array(select id from metraz.derived_sales where is_own or is_superseded union select id from superseded))
), changed as (
    update metraz.derived_sales as s set is_superseded = next.is_superseded, county = next.county
    from next where next.id = s.id and (s.is_superseded, s.county) is distinct from (next.is_superseded, next.county)
    returning next.old_county, next.county
)
insert into stale_counties (county) select coalesce(old_county, '') from changed union select coalesce(county, '') from changed;

-- Facts about a sale that comparables and the price model share.

-- A developer's price holds VAT, and is NULL if the register does not say how much. Another holds only what is stated.
create or replace function metraz._net_price(price numeric, market text, vat numeric) returns numeric
immutable parallel safe
return price - case when market = 'primary' then vat else coalesce(vat, 0) end;

-- A building owned apart from its land stands on land held in perpetual usufruct.
create or replace function metraz._in_usufruct(property_right text) returns boolean
immutable parallel safe
return property_right in ('perpetual_usufruct', 'building_ownership');

-- A 90% interval spans 3.29 standard deviations.
create or replace function metraz._log_area_spread(low_m2 float8, high_m2 float8) returns float8
immutable parallel safe
return ln(high_m2 / low_m2) / 3.29;

-- An estimate from the register's outline alone, with no height or storeys.
create or replace function metraz._is_weak_estimate(estimate_basis text) returns boolean
immutable parallel safe
return (estimate_basis = 'register footprint') is true;

-- Either may be unknown, or the other one rounded.
create or replace function metraz._may_be_one_area(a_m2 float8, b_m2 float8) returns boolean
immutable parallel safe
return (a_m2 in (b_m2, round(b_m2)) or round(a_m2) = b_m2) is not false;

-- The regulation asks for a reason to go back further than two years.
create or replace function metraz._period_start(sold_from date, on_date date) returns date
immutable parallel safe
return coalesce(sold_from, (on_date - interval '2 years')::date);

-- Registers run a few months behind. Beyond six, today's prices may well differ.
create or replace function metraz._is_long_before(newest_sale date, on_date date) returns boolean
immutable parallel safe
return newest_sale < on_date - interval '6 months';

-- In English, from the register's words too. Any other word is left for the caller to refuse.
create or replace function metraz._market_named(written text) returns text
immutable parallel safe
return case when metraz._folded(written) ~ 'pierwotny' then 'primary' when metraz._folded(written) ~ 'wtorny' then 'secondary'
            else lower(trim(written)) end;

create or replace function metraz._check_area(area_m2 float8, argument text) returns float8
language plpgsql immutable parallel safe set search_path from current as $$
begin
    if area_m2 = 0 then
        perform _metraz_refuse(argument, 'more than zero', '0');
    end if;
    return _metraz_size(area_m2, argument);
end $$;

-- A sale's flags as the views show them.
create or replace function metraz._shown_flags(flags text[], duplicate_of bigint, is_outlier boolean) returns text[]
immutable parallel safe
return flags || case when duplicate_of is not null then '{duplicate}'::text[] end
             || case when is_outlier then '{outlying_price}'::text[] end;

create or replace view metraz._sold_houses as select * from metraz.derived_sales where kind = 'house';

-- Sales of any kind, seen alike. area_m2 is what a unit price is for.
-- Flats are compared at the price paid, since their buyers cannot reclaim VAT, and weigh a new flat against an old one by that.
create or replace view metraz._sales as
select id, kind, county, source_id, cadastral_id, geom, block_id, sold_on, coalesce(sold_on, '-infinity') as day, price, vat,
       metraz._net_price(price, market, vat) as net_price,
       case when kind = 'flat' then price else metraz._net_price(price, market, vat) end as compared_price,
       case when kind = 'plot' then plot_area_m2 else usable_area_m2 end as area_m2, usable_area_low_m2, usable_area_high_m2,
       usable_area_source, estimate_basis, case when kind = 'house' then plot_area_m2 end as plot_m2, covered_area_m2,
       other_buildings_m2, storeys, floor, rooms, plot_kind, fabric_type, transaction_kind, market, property_right, flags,
       duplicate_of, excluded_because, is_outlier
from metraz.derived_sales
where not is_repeat;

-- Only the row type of _sales_near().
create or replace view metraz._nearby_sale as
select *, null::float8 as distance_m from metraz._sales where false;

-- The sales of one kind in a square around `here`, nearest first, for the caller to stop reading when it has enough.
-- A building gives its flats newest first, and at most `newest` for each market, so that a large one costs no more than a
-- small one. in_primary keeps to one market of flats. with_all lifts these limits, and that of the period.
-- The planner inlines it, and each kind's scan then has its own index.
create or replace function metraz._sales_near(
    asked_kind text, here geometry, reach_m float8, sold_from date, on_date date, newest int, in_primary boolean, with_all boolean
) returns setof metraz._nearby_sale
stable parallel safe
begin atomic
    (select s.*, s.geom <-> here from metraz._sales as s
     where asked_kind = 'house' and s.kind = 'house' and s.geom && st_expand(here, reach_m)
       and (with_all or s.sold_on between sold_from and on_date)
     order by s.geom <-> here)
    union all
    (select s.*, s.geom <-> here from metraz._sales as s
     where asked_kind = 'plot' and s.kind = 'plot' and s.geom && st_expand(here, reach_m)
       and (with_all or s.sold_on between sold_from and on_date)
     order by s.geom <-> here)
    union all
    select flats.*
    from (select id, geom::point <-> (select here::point) as distance_m from metraz.derived_blocks
          where asked_kind = 'flat' and geom::point <@ st_expand(here, reach_m)::box
            and (with_all or (is_primary = in_primary) is not false)
          order by distance_m) as block,
         lateral (select s.*, block.distance_m
                  from metraz._sales as s
                  where s.block_id = block.id and s.day >= case when with_all then '-infinity' else sold_from end
                    and s.day <= case when with_all then 'infinity' else on_date end
                  order by s.day desc, s.id desc limit case when not with_all then newest end) as flats;
end;

-- What is particular to flats.

-- Premises of an unstated use are a flat only if they have rooms, and more floor than a garage.
create or replace function metraz._is_flat(use text, area_m2 float8, rooms int) returns boolean
immutable parallel safe
return coalesce(use = 'residential', rooms > 0 and area_m2 between 20 and 200, false);

-- A flat's cadastral id is its building's, followed by its own number.
create or replace function metraz._building_of_flat(cadastral_id text) returns text
immutable parallel safe
return nullif(split_part(cadastral_id, '_BUD.', 1), cadastral_id) || '_BUD';

-- In an address, and not in a cadastral id: as in "5/12", "5 m. 12" or "5 lok. 12".
create or replace function metraz._flat_number_in(address text) returns text
immutable parallel safe
return substring(metraz._folded(case when address !~ '_' then left(address, 300) end)
                 from '\d ?[a-z]?(?:\s*/\s*|[\s,]*(?:m|lok|lokal|mieszk|mieszkanie)\.?\s*(?:nr\.?\s*)?)0*([1-9]\d*[a-z]?)\M(?!\s*(?:/|,?\s*(?:m|lok)[a-z]*\.?\s*\d))');

create or replace function metraz._flat_number(cadastral_id text, written_place text) returns text
immutable parallel safe
return lower(coalesce(nullif(split_part(split_part(cadastral_id, '_BUD.', 2), '_LOK', 1), ''),
                      metraz._flat_number_in(split_part(written_place, ' | ', 1))));

-- A building is known by its point, to a tenth of a metre.
create or replace function metraz._block_point(geom geometry) returns geometry
immutable parallel safe
return st_point(round(st_x(geom) * 10) / 10, round(st_y(geom) * 10) / 10, st_srid(geom));

create or replace function metraz._block_id(geom geometry, is_primary boolean) returns bigint
immutable parallel safe
return 2 * (round(st_x(geom) * 10)::bigint * 1000000000 + round(st_y(geom) * 10)::bigint) + (is_primary is true)::int;

-- Registers also call it the primary market when a council sells a flat to its tenant.
create or replace function metraz._is_from_developer(market text, seller text) returns boolean
immutable parallel safe
return market = 'primary' and (seller in ('local_government', 'state_treasury')) is not true;

-- The VAT in a new flat's gross price: 8% on its first 150 m², and 23% on the rest (the VAT Act, art. 41(12) to (12c)).
create or replace function metraz._statutory_vat(price numeric, area_m2 float8) returns numeric
immutable parallel safe
return round(price - price / (1.23 - 0.15 * least(150 / area_m2, 1))::numeric, 2);

create or replace view metraz.flat_sales as
select id, cadastral_id, geom, sold_on, price, usable_area_m2, round(price / usable_area_m2::numeric, 2) as price_per_m2,
       rooms, floor, ancillary_area_m2, market, vat, transaction_kind, town, street, house_number, flat_number, storeys,
       height_m, height_source, usable_area_source, nullif(county, '') as county, source_id, building_id,
       metraz._shown_flags(flags, duplicate_of, is_outlier) as flags, excluded_because, fabric_type, duplicate_of, other_columns
from metraz.derived_sales
where kind = 'flat';

comment on view metraz.flat_sales is
'One row for each sale of one whole flat, on any terms. price is gross, in złoty, and NULL if the deed does not tell this '
'flat''s own; flags has with_extras or with_minor_land if it also paid for a garage, a shop or a share of land, and '
'outlying_price if it is far from its market''s. vat is the statutory amount where flags has vat_assumed. floor is the '
'register''s storey number, 1 being the ground floor, and rooms its izby. storeys and height_m are the building''s, and geom '
'a point in it, which all its flats share. Areas are in m².';

-- The point by which the building at a place is known, or else the place itself.
create or replace function metraz._block_at(place geometry) returns geometry
language plpgsql stable strict parallel safe set search_path from current
set jit = off set plan_cache_mode = force_generic_plan set enable_seqscan = off as $$
declare
    nearest constant geometry := (select geom from metraz.derived_blocks where geom && st_expand(place, 10)
                                  order by geom <-> place limit 1);
begin
    if nearest <-> place < 1 then
        return nearest;
    end if;
    return metraz._block_point(coalesce(
        (select st_pointonsurface(geom) from metraz.derived_buildings where id = (select metraz._building_at(place))),
        (select st_pointonsurface(geom) from metraz.source_objects
         where geom && place and kind = 'building' and use = 'residential' and geom is not null and st_intersects(geom, place) limit 1),
        nearest, place));
end $$;

-- A flat's own sales: those with its id or its number, and any of the one unnamed flat in its building that is just like it.
-- Where several are just like it, they are its twins.
create or replace function metraz._own_flat_sales(here geometry, flat text, area_m2 float8, asked_floor int, asked_rooms int)
returns bigint[]
language plpgsql stable parallel safe set search_path from current
set jit = off set plan_cache_mode = force_generic_plan set enable_seqscan = off as $$
declare
    blocks constant bigint[] := array[metraz._block_id(here, false), metraz._block_id(here, true)];
    own bigint[];
begin
    select case when count(distinct coalesce(cadastral_id, coalesce(duplicate_of, id)::text)) = 1 then array_agg(id) end into own
    from metraz.derived_sales
    where block_id = any (blocks) and usable_area_m2 = area_m2 and (floor = asked_floor) is not false
      and (rooms = asked_rooms) is not false and (flat is null or flat_number is null);
    if flat is not null then
        own := own || array(
            select unnest(array[id, duplicate_of]) from metraz.derived_sales
            where cadastral_id = upper(trim(flat)) and kind = 'flat'
               or block_id = any (blocks) and flat_number = coalesce(metraz._flat_number(upper(trim(flat)), null), lower(trim(flat)))
                  and (cadastral_id is null or flat !~* '_LOK\s*$'));
    end if;
    return coalesce(array_remove(own, null), '{}');
end $$;

-- The market that a flat is taken to be in. It is the primary one if a developer made most of its building's sales and it
-- has not itself been sold, or if only developers have sold within 2 km.
create or replace function metraz._market_of_flat(here geometry, sold_from date, on_date date, is_resale boolean) returns text
language plpgsql stable parallel safe set search_path from current
set jit = off set plan_cache_mode = force_generic_plan set enable_sort = off set enable_seqscan = off as $$
begin
    if not is_resale and (select count(*) filter (where market = 'primary') > count(*) / 2.0
                          from metraz._sales_near('flat', here, 0.5, sold_from, on_date, 12, null, false)) then
        return 'primary';
    elsif exists (select from metraz._sales_near('flat', here, 2000, sold_from, on_date, 1, false, false)) then
        return 'secondary';
    end if;
    return coalesce((select market from metraz._sales_near('flat', here, 50000, sold_from, on_date, 1, null, false) limit 1),
                    'secondary');
end $$;

-- What the comparables and the price model need to know of a flat, from what the user says of it.
create or replace function metraz._flat_subject(
    location geometry, usable_area_m2 float8, rooms int, floor int, flat text, market text, sold_from date, on_date date,
    out here geometry, out own bigint[], out in_market text, out building_storeys float8
)
language plpgsql stable parallel safe set search_path from current
set jit = off set plan_cache_mode = force_generic_plan set enable_seqscan = off as $$
#variable_conflict use_variable
begin
    perform metraz._check_area(usable_area_m2, 'usable_area_m2'), _metraz_between(rooms, 'rooms', 1, 50),
            _metraz_between(floor, 'floor', -5, 60);
    here := metraz._block_at(case when not st_isempty(location) then st_pointonsurface(metraz._here(location)) end);
    own := metraz._own_flat_sales(here, flat, usable_area_m2, floor, rooms);
    building_storeys := (select b.storeys from metraz.derived_buildings as b where b.geom && here and st_intersects(b.geom, here)
                         order by b.covered_area_m2 desc limit 1);
    on_date := coalesce(on_date, current_date);
    in_market := metraz._market_named(market);
    if in_market = 'auto' then
        in_market := metraz._market_of_flat(
            here, metraz._period_start(sold_from, on_date), on_date,
            flat is not null and exists (select from metraz.derived_sales as s where s.id = any (own) and s.sold_on < on_date));
    end if;
end $$;

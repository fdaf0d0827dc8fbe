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

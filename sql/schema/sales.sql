-- Facts about a sale that comparables and the price model share.

-- Only a developer's price holds VAT. NULL if it does and the register does not say how much.
create or replace function metraz._net_price(sale metraz.house_sales) returns numeric
immutable parallel safe
return (sale).price - case when (sale).market = 'primary' then (sale).vat else 0 end;

-- A building owned apart from its land stands on land held in perpetual usufruct.
create or replace function metraz._in_usufruct(sale metraz.house_sales) returns boolean
immutable parallel safe
return (sale).property_right in ('perpetual_usufruct', 'building_ownership');

-- A 90% interval spans 3.29 standard deviations.
create or replace function metraz._log_area_spread(sale metraz.house_sales) returns float8
immutable parallel safe
return ln((sale).usable_area_high_m2 / (sale).usable_area_low_m2) / 3.29;

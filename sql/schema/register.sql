-- How far the price register's figures can be believed.

create or replace function metraz._county_in(cadastral_id text) returns text
immutable parallel safe
return case when cadastral_id ~ '^[0-9]{6}_[0-9]\.' then left(cadastral_id, 4) end;

create or replace function metraz._share_is_whole(share text) returns boolean
immutable parallel safe
return share = '1/1' or regexp_replace(share, '\s', '', 'g') ~ '^(0*([1-9]\d*)/0*\2|1([.,]0*)?|100%)$';

-- As a fraction. One that cannot be read counts as the whole.
create or replace function metraz._share(share text) returns float8
immutable parallel safe
return case when share ~ '^\s*\d{1,15}\s*/\s*0*[1-9]\d{0,14}\s*$'
    then least(split_part(share, '/', 1)::float8 / split_part(share, '/', 2)::float8, 1) else 1
end;

-- Some counties, and many tables, give the rate (8, or 0.08) where the amount belongs. No property bears 30 zł of VAT.
create or replace function metraz._is_vat_rate(vat numeric) returns boolean
immutable parallel safe
return vat > 0 and vat <= 30;

-- The VAT in a gross price.
create or replace function metraz._vat(price numeric, vat numeric) returns numeric
immutable parallel safe
return case
    when not metraz._is_vat_rate(vat) or price < 1000 then vat
    when vat < 1 then round(price * vat / (1 + vat), 2)
    else round(price * vat / (100 + vat), 2)
end;

-- Counties write square metres under "ha", and the flat tables give no unit, so the polygon decides.
-- Without one, only a figure that is believable in a single unit is taken.
create or replace function metraz._parcel_m2(stated float8, unit text, drawn_m2 float8) returns float8
immutable parallel safe
return case
    when drawn_m2 > 0 then case
        when stated / drawn_m2 between 0.8 and 1.25 then stated
        when stated * 1e4 / drawn_m2 between 0.8 and 1.25 then stated * 1e4
        else drawn_m2
    end
    when stated >= 100 or (unit = 'm2' and stated >= 5) then stated
    when stated > 0 and stated < 20 and stated <> round(stated) then stated * 1e4
end;

-- The stated area fits its polygon in no unit, or has no polygon and an unclear unit. area_m2 is from _parcel_m2().
create or replace function metraz._is_doubtful_parcel_area(stated float8, unit text, area_m2 float8, is_drawn boolean) returns boolean
immutable parallel safe
return stated > 0 and (area_m2 in (stated, stated * 1e4) and (is_drawn or unit = 'm2' or area_m2 <> stated)) is not true;

create or replace function metraz._stated_area_flag(stated_m2 float8, covered_m2 float8) returns text
immutable parallel safe
return case
    when stated_m2 = 0 then 'zero_area'
    when abs(stated_m2 / covered_m2 - 1) <= 0.01 then 'area_repeats_footprint'
    when stated_m2 not between 10 and 2500 or stated_m2 / covered_m2 not between 0.2 and 5 then 'impossible_area'
end;

create or replace function metraz._date_flag(sold_on date, loaded_on date) returns text
immutable parallel safe
return case
    when sold_on is null then 'no_date'
    when sold_on not between '1950-01-01' and loaded_on + 1 then 'impossible_date'
end;

-- For ordering by recency, where a mistyped year would otherwise come first.
create or replace function metraz._believed_date(sold_on date, flags text[]) returns date
immutable parallel safe
return case when sold_on is null or 'impossible_date' = any (flags) then '-infinity' else sold_on end;

-- A part costs more than its deed, beyond what VAT explains, so one of the two is mistyped.
create or replace function metraz._exceeds_total(price numeric, total numeric) returns boolean
immutable parallel safe
return (price > 1.25 * total and total > 0) is true;

create or replace function metraz._price_flag(price numeric) returns text
immutable parallel safe
return case when price is null then 'no_price' when price < 1000 then 'token_price' end;

create or replace function metraz._flags(variadic flags text[]) returns text[]
immutable parallel safe
return array_remove(flags, null);

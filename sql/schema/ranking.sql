-- How like a subject each sale is, and how far to look, for any kind of property.
-- A dissimilarity is the root of a sum of penalties. Each penalty is the square of a difference, measured in steps that
-- move a price about equally.

-- An estimated area adds its variance, so of two sales that look alike, the surer ranks first.
create or replace function metraz._area_penalty(area_m2 float8, low_m2 float8, high_m2 float8, subject_m2 float8) returns float8
immutable parallel safe
return (ln(area_m2 / subject_m2) ^ 2 + metraz._log_area_spread(low_m2, high_m2) ^ 2) / 0.2 ^ 2;

create or replace function metraz._distance_penalty(distance_m float8) returns float8
immutable parallel safe
return ln(1 + distance_m / 1000) ^ 2 / 0.6 ^ 2;

create or replace function metraz._age_penalty(sold_on date, on_date date) returns float8
immutable parallel safe
return ((on_date - sold_on) / 730::float8) ^ 2;

create or replace function metraz._fabric_penalty(fabric_type text, subject_fabric text) returns float8
immutable parallel safe
return case when subject_fabric is null or fabric_type = subject_fabric then 0 else 1 end;

-- One row: the first round radius that reaches needed_m. That is NULL if the search found too few sales at any distance.
create or replace function metraz._search_radius(needed_m float8, max_distance_m float8) returns table (radius_m float8)
immutable parallel safe rows 1
begin atomic
    select least(coalesce(min(step_m), needed_m), max_distance_m)
    from unnest('{500, 1000, 2000, 3000, 5000, 10000, 20000, 50000}'::float8[]) as step_m
    where step_m >= needed_m;
end;

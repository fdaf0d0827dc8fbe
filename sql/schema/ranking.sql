-- How like a subject each sale is, and how far to look, for any kind of property.
-- A dissimilarity is the root of a sum of penalties. Each penalty is the square of a difference, measured in steps that
-- move a price about equally.

-- One row of steps. Areas, storeys and floors differ by their logarithms, and so does 1 + distance ÷ near_m.
-- benchmarks/ranking.py chooses those that real sales can test. The rest, and all of plots', are judgement.
create or replace function metraz._ranking_steps(asked_kind text)
returns table (area float8, near_m float8, distance float8, days float8, plot float8, storeys float8, floor float8,
               rooms float8, other_building float8)
immutable parallel safe rows 1
begin atomic
    select area, near_m, distance, days, plot, storeys, floor, rooms, other_building
    from (values ('house', 0.11, 560, 0.6, 730, 0.7, 1.0, 'infinity'::float8, 'infinity'::float8, 'infinity'::float8),
                 ('flat', 0.72, 80, 1.8, 365, 'infinity'::float8, 0.7, 2.4, 5.8, 1.1),
                 ('plot', 0.5, 500, 0.6, 730, 'infinity', 'infinity', 'infinity', 'infinity', 'infinity')
         ) as steps (kind, area, near_m, distance, days, plot, storeys, floor, rooms, other_building)
    where kind = asked_kind;
end;

-- Nothing if the subject's figure is unknown. A sale whose own is unknown ranks below one that is much like the subject.
create or replace function metraz._ratio_penalty(figure float8, subject_figure float8, step float8) returns float8
immutable parallel safe
return case when subject_figure > 0 and step < 'infinity' then coalesce((ln(figure / subject_figure) / step) ^ 2, 0.5) else 0 end;

-- An estimated area adds its variance, so of two sales that look alike, the surer ranks first.
create or replace function metraz._unsure_area_penalty(low_m2 float8, high_m2 float8, estimate_basis text, step float8) returns float8
immutable parallel safe
return case when low_m2 < high_m2 then (metraz._log_area_spread(low_m2, high_m2) / step) ^ 2 + metraz._is_weak_estimate(estimate_basis)::int
            else 0 end;

create or replace function metraz._distance_penalty(distance_m float8, near_m float8, step float8, other_building_step float8)
returns float8
immutable parallel safe
return (ln(1 + distance_m / near_m) / step) ^ 2 + ((distance_m > 1)::int / other_building_step) ^ 2;

create or replace function metraz._fabric_penalty(fabric_type text, subject_fabric text) returns float8
immutable parallel safe
return case when subject_fabric is null or fabric_type = subject_fabric then 0 else 1 end;

-- The ground floor and those below it count alike.
create or replace function metraz._floor_from_ground(floor int) returns float8
immutable parallel safe
return case when floor < 1 then 1 else floor end;

-- One row: the first round radius that reaches needed_m. That is NULL if the search found too few sales at any distance.
create or replace function metraz._search_radius(needed_m float8, max_distance_m float8) returns table (radius_m float8)
immutable parallel safe rows 1
begin atomic
    select least(coalesce(min(step_m), needed_m), max_distance_m)
    from unnest('{500, 1000, 2000, 3000, 5000, 10000, 20000, 50000}'::float8[]) as step_m
    where step_m >= needed_m;
end;

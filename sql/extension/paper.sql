-- The methods of Dawid, Cybiński and Stręk, Remote Sensing 15(3):863, 2023, as published.

create or replace function _metraz_paper_area(model text, covered_m2 float8, h float8, sn float8, knee_wall float8)
returns float8
language plpython3u immutable parallel safe as $$
from metraz_core.paper import paper_usable_area_m2
return paper_usable_area_m2(model, covered_m2, h, sn, knee_wall)
$$;

create or replace function paper_usable_area(
    model text, geom geometry, h float8, sn float8 default null, knee_wall float8 default null
) returns float8
language plpgsql immutable parallel safe cost 5000 set search_path from current as $$
declare
    models constant text[] := '{ridge-2,ridge-3,ridge-4,nn-2-10-1,nn-3-10-1,nn-4-30-1}';
    footprint geometry := _metraz_footprint(geom);
begin
    if lower(model) <> all (models) then
        perform _metraz_refuse('model', 'one of ' || array_to_string(models, ', '), quote_literal(model));
    end if;
    perform _metraz_size(h, 'h'), _metraz_size(sn, 'sn'), _metraz_between(knee_wall, 'knee_wall', 0, 4);
    if model is null or _metraz_why_no_house(st_area(footprint), st_perimeter(footprint), h, sn) is not null then
        return null;
    end if;
    return _metraz_paper_area(lower(model), st_area(footprint), h, sn, knee_wall);
end $$;

comment on function paper_usable_area(text, geometry, float8, float8, float8) is
'Usable area in m² (PN-ISO 9836:1997) from one of the paper''s models: ridge-2, ridge-3, ridge-4, nn-2-10-1, '
'nn-3-10-1 or nn-4-30-1, where the first number counts its inputs. For comparison only: nothing bounds them outside '
'gable houses of one or two storeys. NULL if an input that the model needs is NULL, or for what cannot be a house.';

create or replace function _metraz_height_error(
    width float8, depth float8, lod int, angles int, steps int, seed int,
    out mean_error_pct float8, out worst_error_pct float8
)
language plpython3u immutable strict parallel safe as $$
from metraz_core.lidar import simulate_height_error
return simulate_height_error(width, depth, lod, angles, steps, seed)
$$;

-- statement_timeout cannot stop Python, so the limits bound one call to a few seconds.
create or replace function lidar_height_error(
    lod int,
    width float8 default 12.44,
    rise float8 default 2,
    depth float8 default 15.65,
    angles int default 91,
    steps int default 100,
    seed int default 0,
    out mean_error_pct float8, out worst_error_pct float8, out mean_error_m float8, out worst_error_m float8
)
immutable strict parallel safe
begin atomic
    select e.mean_error_pct, e.worst_error_pct,
           e.mean_error_pct / 100 * _metraz_size(rise, 'rise'), e.worst_error_pct / 100 * rise
    from _metraz_height_error(
        _metraz_between(width, 'width', 2, 40), _metraz_between(depth, 'depth', 2, 40),
        _metraz_between(lod, 'lod', 1, 2)::int, _metraz_between(angles, 'angles', 1, 181)::int,
        _metraz_between(steps, 'steps', 1, 200)::int, _metraz_size(seed, 'seed')::int) as e;
end;

comment on function lidar_height_error(int, float8, float8, float8, int, int, int) is
'Monte Carlo of how far a laser scan falls short of a gable''s ridge: the mean and the worst case, in per cent of '
'the roof''s rise and in metres. Width, rise and depth are in metres. The same seed gives the same result. NULL if '
'an argument is NULL.';

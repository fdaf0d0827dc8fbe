-- Follows the other files in an update's script. They have replaced every function in place, so what users built on
-- them stays.

drop function if exists _metraz_garage(float8, geometry),
                        _metraz_house_area(geometry, float8, float8, float8, float8, text, text);

select _metraz_rebuild_indexes();

-- Ends an update's script. Public functions were replaced in place, so what users built on them stays.

drop function if exists _metraz_garage(float8, geometry), _metraz_house_area, _metraz_area_ranges;

select _metraz_rebuild_indexes();

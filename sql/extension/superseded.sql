-- Starts an update's script. Replacing a function cannot change its result.

drop function if exists _metraz_area_ranges;

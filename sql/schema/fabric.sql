create or replace function metraz.fabric_type_at(location geometry) returns text
stable strict parallel safe
begin atomic
    select f.fabric_type
    from (select metraz._here(location) as here offset 0) as asked,
         metraz.derived_buildings as b join metraz.fabric_buildings as f on f.building_id = b.id
    where st_dwithin(b.geom, here, 100)
    order by st_distance(b.geom, here), b.source_id
    limit 1;
end;

comment on function metraz.fabric_type_at(geometry) is
'The type of urban fabric of the nearest building that has one. NULL if there is none within 100 m, as before '
'`metraz fabric` has run.';

comment on table metraz.fabric_types is
'One row for each type of urban fabric, with the profile of its buildings: mean footprint_m2 and storeys (geometric, '
'weighted by footprint), the share of their land that they cover, and the share of their walls that is shared. '
'branch is its path in the hierarchy, and NULL for a type from your own labels. storeys is NULL if none are known, '
'and the two shares for a type from imagery alone.';

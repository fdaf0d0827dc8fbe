-- The corrections that bear on a house, latest first. One made before any building was loaded there is found by place.
create or replace function metraz._corrections(building_key text, cadastral_id text, outline geometry)
returns setof metraz.corrections
stable parallel safe rows 1
begin atomic
    select * from metraz.corrections as c
    where c.building_key = _corrections.building_key or c.cadastral_id = _corrections.cadastral_id
       or (c.building_key is null and st_intersects(outline, c.geom))
    order by c.id desc;
end;

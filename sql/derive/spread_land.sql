-- Passes changes of the cadastre on to the buildings and the sales that they bear on.

analyze touched_land (entity, county);

insert into touched (key, geom, is_added) select key, geom, is_added from touched_land where entity = 'cadastral_building';

insert into touched_outlines
select source_id from touched_land
where entity in ('parcel', 'cadastral_building') and exists (select from metraz.source_transactions);

-- Deletes the withdrawn statements of one entity of land, and notes what they bore on.

with gone as (
    delete from {stored} where id = any (array(select id from withdrawn where entity = {entity}))
    returning id, key, source_id, county, geom
), rivalled as (
    insert into contested select {entity}, key from gone
)
insert into touched_land (entity, id, key, source_id, county, geom) select {entity}, id, key, source_id, county, geom from gone;

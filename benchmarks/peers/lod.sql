create table answer as
select gml_id as id, st_zmax(geom) - st_zmin(geom) as figure,
       (select st_force2d(face.geom) from st_dump(building.geom) as face
        where st_zmax(face.geom) = st_zmin(building.geom) limit 1) as geom
from building;
create index on answer using gist (geom);

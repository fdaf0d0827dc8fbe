create index on ot_bubd_a using gist (geom);
create view answer as select lokalnyid as id, geom, liczbakondygnacji::float8 as figure from ot_bubd_a;

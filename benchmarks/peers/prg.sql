create index on prg_punktyadresowe_1499 using gist (geom);
create index on prg_punktyadresowe_1499 (nazwa_msc, nazwa_ulc, numer_porz);
create index on prg_ulice_1499 using gist (geom);
create view answer as select geom, numer_porz::float8 as figure from prg_punktyadresowe_1499;

create index on dzialki using gist (geom);
create index on dzialki (id_dzialki);
create index on budynki using gist (geom);
create view answer as
select geom, 0 as figure from dzialki union all select geom, kondygnacje_nadziemne::float8 from budynki;

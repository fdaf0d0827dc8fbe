-- GDAL gives a link as text or as a list, by what the file happens to hold.
create function pg_temp.links(href text) returns text[] immutable
return string_to_array(translate(href, '{}#', ''), ',');

analyze rcn_transakcja, rcn_nieruchomosc, rcn_budynek, rcn_dzialka, rcn_dokument, rcn_adres;

create table answer as
select t.lokalnyid as id, t.cenatransakcjibrutto::float8 as figure, d.datasporzadzeniadokumentu as sold_on,
       n.cenanieruchomoscibrutto as price, n.udzialwprawiedonieruchomosci as share, b.idbudynku, b.rodzajbudynku,
       a.miejscowosc, a.ulica, plot.area_m2, st_transform(b.geom, 2180) as geom
from rcn_transakcja as t
left join rcn_dokument as d on d.gml_id = (pg_temp.links(t.podstawaprawna_href::text))[1]
cross join unnest(pg_temp.links(t.nieruchomosc_href::text)) as property
left join rcn_nieruchomosc as n on n.gml_id = property
left join unnest(pg_temp.links(n.budynek_href::text)) as building on true
left join rcn_budynek as b on b.gml_id = building
left join rcn_adres as a on a.gml_id = (pg_temp.links(b.adresbudynku_href::text))[1]
left join (select n.gml_id, sum(st_area(p.geom)) as area_m2
           from rcn_nieruchomosc as n, unnest(pg_temp.links(n.dzialka_href::text)) as parcel
           join rcn_dzialka as p on p.gml_id = parcel group by n.gml_id) as plot on plot.gml_id = n.gml_id;
create index on answer using gist (geom);

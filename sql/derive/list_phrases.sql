-- Lists each way to name the towns, streets and districts of the counties whose addresses or parcels have changed.

create temp table renamed_counties on commit drop as
select distinct county from touched_land where entity in ('address', 'parcel');

delete from metraz.derived_phrases where county = any (array(table renamed_counties));

create temp table named_streets on commit drop as
select county, town, street, count(*) as size, st_point(avg(st_x(geom)), avg(st_y(geom)), metraz.srid()) as geom,
       metraz._phrase(town) as town_phrase
from metraz._addresses
where dataset_id = any (array(select id from metraz.datasets join renamed_counties using (county) where kind = 'addresses'))
group by county, town, street;

insert into metraz.derived_phrases (county, kind, phrase, is_whole, town, street, size, geom)
select county, 'street', phrase, bool_or(is_whole), town, street, size, geom
from named_streets,
lateral (select unnest(array[town_phrase || ' ' || phrase, phrase || ' ' || town_phrase, phrase]), is_whole
         from metraz._street_phrases(street)
         union all
         -- Forms that ask for a street are given the village's name again.
         select unnest(array[town_phrase, town_phrase || ' ' || town_phrase]), true where street is null
         union all
         select regexp_replace(town_phrase, '^(\S+) (\S+)$', '\2 \1'), false where street is null) as each (phrase, is_whole)
group by county, phrase, town, street, size, geom
union all
select county, 'town', town_phrase, true, town, null, sum(size), (array_agg(geom order by size desc, street))[1]
from named_streets group by county, town, town_phrase;

-- For a district, `town` is its commune and `street` its own name. A phrase is whole if it has that name.
insert into metraz.derived_phrases (county, kind, phrase, is_whole, town, street, district_key, size, geom)
select county, 'district', phrase, bool_or(strpos(written, district) > 0) is true, commune, district, district_key, size, geom
from (select county, left(key, 13) as district_key, min(commune) as commune, min(district) as district, count(*) as size,
             st_point(avg(st_xmin(geom)), avg(st_ymin(geom)), metraz.srid()) as geom
      from metraz._parcels
      where dataset_id = any (array(select id from metraz.datasets join renamed_counties using (county) where kind = 'parcels'))
      group by 1, 2) as districts,
     right(district_key, 4) as number,
     unnest(array[district, number, number || ' ' || district, district || ' ' || number, '']) as name,
     unnest(array[name, commune || ' ' || name, name || ' ' || commune]) as written,
     metraz._district_phrase(written) as phrase
where phrase <> ''
group by county, phrase, commune, district, district_key, size, geom;

-- A user's sale that names no county belongs to the market around it: that of the nearest register sale within 3 km.

create temp table own_sales on commit drop as
select s.id, s.geom, s.county, s.cadastral_id is null and metraz._county_in(s.parcel_ids[1]) is null and coalesce(b.county, '') = '' as has_no_county
from metraz.derived_sales as s left join metraz.derived_buildings as b on b.id = s.building_id
where s.is_own;
analyze own_sales;

create temp table register_around on commit drop as
select distinct on (s.block_id, case when s.block_id is null then s.id end) s.id, s.geom, s.county
from (select distinct st_expand(st_snaptogrid(geom, 4000), 5000) as box from own_sales
      where exists (select from metraz.datasets where kind = 'rcn')) as around
join metraz.derived_sales as s on s.geom && box and not s.is_own
order by s.block_id, case when s.block_id is null then s.id end, s.county;
create index on register_around using gist (geom);
analyze register_around;

with next as materialized (
    select id, county as old_county, coalesce((
        select near.county from register_around as near where st_dwithin(near.geom, s.geom, 3000)
        order by near.geom <-> s.geom limit 1), '') as county
    from own_sales as s where has_no_county
), changed as (
    update metraz.derived_sales as s set county = next.county
    from next where next.id = s.id and next.county <> next.old_county
    returning next.old_county, next.county
)
insert into stale_counties (county) select old_county from changed union select county from changed;

-- Finds the sales that are one sale told twice, and which telling to keep.
-- Pairs are found by equal values in one cell of a grid, so that thousands of sales at one point are not all compared.

create temp table suspects on commit drop as
with marked as (
    select id, cadastral_id from metraz.derived_sales where is_own or duplicate_of is not null
), houses as (
    select cadastral_id from marked union select cadastral_id from next_sales union select house from earlier_sales
), ids as (
    select id from marked
    union
    select id from register_around
    union
    select unnest(array_agg(s.id)) from houses join metraz.derived_sales as s using (cadastral_id)
    group by cadastral_id, s.sold_on having count(*) > 1
)
select s.id, s.is_own, s.sold_on, s.price, s.stated_area_m2 as area_m2, s.geom, s.footprint, s.plot, s.building_id,
       s.cadastral_id, lower(s.house_number) as house_number, metraz._address_key(s.street, s.house_number) as address,
       -- The register is one list, and each of a user's files or sheets another.
       case when s.is_own then s.dataset_id else 0 end as list,
       floor(st_x(s.geom) / 200) as east, floor(st_y(s.geom) / 200) as north,
       -- A telling that warns of special terms, a developer or a lesser right must not give way to one that is silent.
       row_number() over (
           order by s.price is null,
                    (s.transaction_kind <> 'open_market' or s.market = 'primary' or metraz._in_usufruct(s.property_right)) is not true,
                    s.stated_area_m2 is null, not s.is_own, case when s.is_own then d.load_id end desc,
                    case when s.is_own then d.name end desc, lower(s.source_id), s.id) as rank
from ids join metraz.derived_sales as s using (id) join metraz.datasets as d on d.id = s.dataset_id;
analyze suspects;

create temp table twins (id bigint, twin_id bigint) on commit drop;

-- Rows of one list that agree in everything.
with alike as (
    select id, first_value(id) over (partition by list, sold_on, price, area_m2, house_number, cadastral_id, geom
                                     order by rank) as first_id
    from suspects where is_own
)
insert into twins select id, first_id from alike where id <> first_id;

create temp table tellings on commit drop as select * from suspects where id not in (select id from twins);
analyze tellings;

-- One house on one day. Two prices in one list are two sales.
insert into twins
select a.id, b.id from tellings as a join tellings as b using (cadastral_id, sold_on)
where a.rank > b.rank and (a.list <> b.list or a.price is not distinct from b.price);

-- Each telling under every cell that lies within 100 m of it.
create temp table reaching on commit drop as
select t.id, t.list, t.rank, t.sold_on, t.price, t.area_m2, cell_east as east, cell_north as north
from tellings as t,
     unnest(array[floor(st_x(geom) / 200 - 0.5), floor(st_x(geom) / 200 + 0.5)]) as cell_east,
     unnest(array[floor(st_y(geom) / 200 - 0.5), floor(st_y(geom) / 200 + 0.5)]) as cell_north;
analyze reaching;

-- Within a list, only the same day, price and spot, with no area or number that differs.
insert into twins
select a.id, b.id
from (select r.id, t.id as other_id from reaching as r join tellings as t using (list, east, north, sold_on, price, area_m2)
      union all
      select r.id, t.id from reaching as r join tellings as t using (list, east, north, sold_on, price)
      where r.area_m2 is null) as pair
join tellings as a on a.id = pair.id join tellings as b on b.id = pair.other_id
where a.is_own and a.id <> b.id and st_dwithin(a.geom, b.geom, 3)
  and (a.house_number <> b.house_number or a.cadastral_id <> b.cadastral_id) is not true;

-- Across lists, each telling pairs with at most one of each other list, so that a row of like houses stays a row.
with mixed as materialized (
    select * from reaching
    where (east, north) in (select east, north from reaching group by east, north having min(list) < max(list))
), near as (
    select r.id, t.id as other_id from mixed as r join tellings as t using (east, north, sold_on) where r.list < t.list
    union
    select r.id, t.id from mixed as r join tellings as t using (east, north, price)
    where r.list < t.list and abs(r.sold_on - t.sold_on) <= 45
), judged as (
    select a.id, a.list, a.rank, b.id as other_id, b.list as other_list, b.rank as other_rank,
           same_day::int + same_price::int + (a.area_m2 = b.area_m2 is true)::int as agreement,
           st_distance(a.geom, b.geom) as distance_m
    from near join tellings as a using (id) join tellings as b on b.id = near.other_id,
    lateral (select a.sold_on = b.sold_on as same_day, a.price = b.price is true as same_price,
                    -- A register sale is of a whole house, whatever area is given. Two areas of a user's are two flats.
                    not a.is_own or (a.area_m2 <> b.area_m2) is not true as areas_agree,
                    (a.building_id = b.building_id or a.address = b.address or st_intersects(a.plot, b.geom)
                     or st_dwithin(coalesce(a.footprint, a.geom), b.geom, 3)) is true as same_house,
                    (a.building_id <> b.building_id or a.house_number <> b.house_number
                     or a.cadastral_id <> b.cadastral_id) is true as other_house) as facts
    where case
        when same_house and same_day then same_price or areas_agree
        when same_house then same_price and areas_agree
        else same_day and same_price and areas_agree and not other_house and st_dwithin(a.geom, b.geom, 50)
    end
), ranked as (
    select id, other_id,
           row_number() over (partition by id, other_list order by agreement desc, distance_m, other_rank) as choice,
           row_number() over (partition by other_id, list order by agreement desc, distance_m, rank) as other_choice
    from judged
)
insert into twins select id, other_id from ranked where choice = 1 and other_choice = 1;

-- A telling points at the best that it is joined to, through any number of twins.
with recursive better as (
    select distinct on (worse.id) worse.id, best.id as better_id,
           bool_or(worse.is_own and best.is_own) over (partition by worse.id) as is_repeat
    from (select id, twin_id from twins union select twin_id, id from twins) as pair
    join suspects as worse using (id) join suspects as best on best.id = pair.twin_id
    where best.rank < worse.rank
    order by worse.id, best.rank
), chains as (
    select id, better_id, is_repeat, 1 as steps from better
    union all
    select chains.id, better.better_id, chains.is_repeat, steps + 1 from chains join better on better.id = chains.better_id
), next as (
    select distinct on (s.id) s.id, chains.better_id as duplicate_of, chains.is_repeat is true as is_repeat
    from suspects as s left join chains using (id) order by s.id, steps desc
), changed as (
    update metraz.derived_sales as s set (duplicate_of, is_repeat) = (next.duplicate_of, next.is_repeat)
    from next where next.id = s.id and (s.duplicate_of, s.is_repeat) is distinct from (next.duplicate_of, next.is_repeat)
    returning s.county, s.building_id
)
insert into stale_counties (county)
select county from changed union select b.county from changed join metraz.derived_buildings as b on b.id = building_id;

-- Finds the sales of houses that are one sale told twice, and which telling to keep.
-- Pairs are found by equal values in one cell of a grid, so that thousands of sales at one point are not all compared.

create temp table suspects on commit drop as
with marked as (
    select id, cadastral_id from metraz._sold_houses where is_own or duplicate_of is not null
), houses as (
    select cadastral_id from marked union select cadastral_id from next_sales union select sold_id from earlier_sales where kind = 'house'
), ids as (
    select id from marked
    union
    select id from register_around
    union
    select unnest(array_agg(s.id)) from houses join metraz._sold_houses as s using (cadastral_id)
    group by cadastral_id, s.sold_on having count(*) > 1
    union
    -- A house with no id is known by its spot.
    select unnest(array_agg(s.id))
    from (select geom, sold_on from metraz._sold_houses
          where not is_own and (transaction_key in (table stale_keys) or id in (select id from marked))
          group by 1, 2) as spot,
         lateral (select id from metraz._sold_houses
                  where geom && spot.geom and sold_on = spot.sold_on and not is_own offset 0) as s
    group by spot.geom, spot.sold_on having count(*) > 1
)
select s.id, s.is_own, s.transaction_key, s.sold_on, s.price, s.stated_area_m2 as area_m2, s.geom, s.footprint, s.plot, s.building_id,
       s.cadastral_id, lower(s.house_number) as house_number,
       metraz._address_key(s.town, s.street, s.house_number) as address,
       -- The register is one list, and each of a user's files or sheets another.
       case when s.is_own then s.dataset_id else 0 end as list,
       floor(st_x(s.geom) / 200) as east, floor(st_y(s.geom) / 200) as north,
       -- A telling that warns of special terms, a developer or a lesser right must not give way to one that is silent.
       row_number() over (
           order by s.price is null,
                    (s.transaction_kind <> 'open_market' or s.market = 'primary' or metraz._in_usufruct(s.property_right)) is not true,
                    s.stated_area_m2 is null,
                    -- The register's telling has a user's area only from a correction, which wins over their table.
                    s.is_own or s.stated_area_source <> 'user', not s.is_own,
                    case when s.is_own then d.load_id end desc,
                    case when s.is_own then d.name end desc, lower(s.source_id), s.id) as rank
from ids join metraz._sold_houses as s using (id) join metraz.datasets as d on d.id = s.dataset_id;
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
create temp table named on commit drop as select * from tellings where cadastral_id is not null;
analyze named;

insert into twins
select a.id, b.id from named as a join named as b using (cadastral_id, sold_on)
where a.rank > b.rank and (a.list <> b.list or a.price is not distinct from b.price);

-- The register's house with no id, entered twice.
with at_one_spot as (
    select id, first_value(id) over spot as first_id,
           transaction_key <> first_value(transaction_key) over spot
           and (house_number <> first_value(house_number) over spot or cadastral_id <> first_value(cadastral_id) over spot)
               is not true as is_copy
    from tellings where not is_own and geom is not null and sold_on is not null and price is not null
    window spot as (partition by sold_on, price, geom order by rank)
)
insert into twins select id, first_id from at_one_spot where is_copy;

-- Each telling under every cell that lies within 100 m of it.
create temp table reaching on commit drop as
select t.id, t.list, t.rank, t.sold_on, t.price, round(t.area_m2) as whole_m2, cell_east as east, cell_north as north
from tellings as t,
     unnest(array[floor(st_x(geom) / 200 - 0.5), floor(st_x(geom) / 200 + 0.5)]) as cell_east,
     unnest(array[floor(st_y(geom) / 200 - 0.5), floor(st_y(geom) / 200 + 0.5)]) as cell_north;
analyze reaching;

-- Within a list, only the same day, price, and spot or address, with no area or number that differs.
insert into twins
select a.id, b.id
from (select r.id, t.id as other_id from reaching as r join tellings as t using (list, east, north, sold_on, price)
      where r.whole_m2 = round(t.area_m2)
      union all
      select r.id, t.id from reaching as r join tellings as t using (list, east, north, sold_on, price)
      where r.whole_m2 is null) as pair
join tellings as a on a.id = pair.id join tellings as b on b.id = pair.other_id
where a.is_own and a.id <> b.id and (st_dwithin(a.geom, b.geom, 3) or a.address = b.address)
  and metraz._may_be_one_area(a.area_m2, b.area_m2)
  and (a.house_number <> b.house_number or a.cadastral_id <> b.cadastral_id) is not true;

-- Across lists, each telling pairs with at most one of each other list, so that a row of like houses stays a row.
-- Exact copies pair first, which spares a copied table from being compared row by row.
create temp table copies on commit drop as
with facts as materialized (
    select id, list, (sold_on, price, area_m2, house_number, cadastral_id, geom)::text as said from tellings where is_own
)
select a.id, b.id as other_id, b.list as other_list from facts as a join facts as b using (said) where a.list <> b.list;
analyze copies;
insert into twins select id, other_id from copies;

with seeking as materialized (
    select r.*, other.list as other_list
    from reaching as r join (select distinct east, north, list from tellings) as other using (east, north)
    where r.list < other.list and not exists (select from copies where (id, other_list) = (r.id, other.list))
), near as (
    select * from (
        select r.id, r.list, t.id as other_id
        from seeking as r join tellings as t using (east, north, sold_on) where t.list = r.other_list
        union
        select r.id, r.list, t.id from seeking as r join tellings as t using (east, north, price)
        where t.list = r.other_list and abs(r.sold_on - t.sold_on) <= 45) as pair
    where not exists (select from copies where (id, other_list) = (pair.other_id, pair.list))
), judged as (
    select a.id, a.list, a.rank, b.id as other_id, b.list as other_list, b.rank as other_rank,
           same_day::int + same_price::int + (a.area_m2 = b.area_m2 is true)::int as agreement,
           st_distance(a.geom, b.geom) as distance_m
    from near join tellings as a using (id) join tellings as b on b.id = near.other_id,
    lateral (select a.sold_on = b.sold_on as same_day, a.price = b.price is true as same_price,
                    -- A register sale is of a whole house, whatever area is given. Two areas of a user's are two flats.
                    not a.is_own or metraz._may_be_one_area(a.area_m2, b.area_m2) as areas_agree,
                    -- VAT explains up to this much.
                    (greatest(a.price, b.price) > 1.25 * least(a.price, b.price)) is not true as prices_agree,
                    (a.house_number <> b.house_number or a.cadastral_id <> b.cadastral_id) is true as other_name,
                    (a.building_id = b.building_id or a.address = b.address or st_intersects(a.plot, b.geom)
                     or st_dwithin(coalesce(a.footprint, a.geom), b.geom, 3)) is true as same_house,
                    a.building_id <> b.building_id is true as other_building) as facts
    where case
        -- The register may know a corner house by its other address.
        when other_name then not a.is_own and same_house and same_day and same_price
        when same_house and same_day then same_price or areas_agree and (prices_agree or a.address = b.address)
        when same_house then same_price and areas_agree
        else same_day and same_price and areas_agree and not other_building and st_dwithin(a.geom, b.geom, 50)
    end
), ranked as (
    select id, other_id,
           row_number() over (partition by id, other_list order by agreement desc, distance_m, other_rank) as choice,
           row_number() over (partition by other_id, list order by agreement desc, distance_m, rank) as other_choice
    from judged
)
insert into twins select id, other_id from ranked where choice = 1 and other_choice = 1;

-- A user's row that does not say so may be the register's sale of a share, which is no house sale.
create temp table shares on commit drop as
select s.id from suspects as s
where s.is_own and exists (
    select from metraz.derived_transactions as t
    join metraz.source_transactions as said using (key)
    join metraz.source_properties as p on p.transaction_id = said.id
    join metraz.source_objects as o on o.property_id = p.id
    where t.why_no_sale = 'share' and not t.is_own and (t.sold_on, t.price) = (s.sold_on, s.price)
      and st_dwithin(o.geom, s.geom, 10) offset 0);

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
    select distinct on (s.id) s.id, chains.better_id as duplicate_of,
           chains.is_repeat is true or s.id in (table shares) as is_repeat
    from suspects as s left join chains using (id) order by s.id, steps desc
), changed as (
    update metraz._sold_houses as s set (duplicate_of, is_repeat) = (next.duplicate_of, next.is_repeat)
    from next where next.id = s.id and (s.duplicate_of, s.is_repeat) is distinct from (next.duplicate_of, next.is_repeat)
    returning s.county, s.building_id
)
insert into stale_counties (county)
select county from changed union select b.county from changed join metraz.derived_buildings as b on b.id = building_id;

-- Finds the sales of flats and of plots that are one sale told twice. Many flats share a place and a day, so unlike a
-- house's, their tellings must agree in both day and price. One list may round the price to thousands.

create temp table same_day_and_price on commit drop as
select s.id, s.kind, s.sold_on, s.price, s.cadastral_id, s.rooms, s.floor, s.flat_number, s.geom, s.duplicate_of,
       coalesce(s.usable_area_m2, s.plot_area_m2) as area_m2, s.street, s.house_number,
       -- The register is one list, and each of a user's files or sheets another.
       case when s.is_own then s.dataset_id else 0 end as list,
       -- A telling that warns of special terms must not give way to one that is silent.
       row_number() over (order by not metraz._on_special_terms(s.transaction_kind), s.geom is null, s.is_own,
                                   case when s.is_own then d.name end, lower(s.source_id), s.id) as rank
from (select sold_on, round(price, -3) as price from earlier_sales where kind <> 'house'
      union select sold_on, round(price, -3) from next_flats union select sold_on, round(price, -3) from next_plots) as changed,
     lateral (select array_agg(id) as ids from metraz.derived_sales
              where kind <> 'house' and sold_on = changed.sold_on and price >= changed.price - 500 and price < changed.price + 500
              having count(*) > 1 or count(duplicate_of) > 0) as alike,
     lateral (select * from metraz.derived_sales where id = any (alike.ids) offset 0) as s
join metraz.datasets as d on d.id = s.dataset_id;
analyze same_day_and_price;

-- One id, or with none, the same in everything.
create temp table same_things on commit drop as
select *, first_value(id) over (
           partition by kind, sold_on, price,
                        coalesce(cadastral_id, (area_m2, rooms, floor, flat_number, street, house_number, geom,
                                                case when geom is null then id end)::text)
           order by rank) as first_id
from same_day_and_price;
analyze same_things;

-- Across lists, near each other and at odds in nothing. They are paired within the cells of a grid.
create temp table told_better_in on commit drop as
select distinct on (worse.id) worse.id, better.id as better_id
from (select t.*, east, north from same_things as t,
             unnest(array[floor(st_x(geom) / 200 - 0.5), floor(st_x(geom) / 200 + 0.5)]) as east,
             unnest(array[floor(st_y(geom) / 200 - 0.5), floor(st_y(geom) / 200 + 0.5)]) as north
      where id = first_id and (select count(distinct list) from same_things) > 1) as worse
join same_things as better
  on (better.kind, better.sold_on, round(better.price, -3), floor(st_x(better.geom) / 200), floor(st_y(better.geom) / 200))
   = (worse.kind, worse.sold_on, round(worse.price, -3), worse.east, worse.north)
where better.id = better.first_id and better.rank < worse.rank and better.list <> worse.list
  and (better.price = worse.price or better.price % 1000 = 0 or worse.price % 1000 = 0)
  and st_dwithin(better.geom, worse.geom, 100) and (abs(ln(better.area_m2 / worse.area_m2)) > 0.02) is not true
  and (better.cadastral_id <> worse.cadastral_id or better.flat_number <> worse.flat_number
       or abs(better.floor - worse.floor) > 1) is not true
order by worse.id, better.floor is distinct from worse.floor, better.rank;
analyze told_better_in;

with recursive chains as (
    select id, first_id as kept_id, 0 as steps from same_things
    union all
    select chains.id, better_id, steps + 1 from chains join told_better_in as told on told.id = chains.kept_id
), next as (
    select distinct on (id) id, nullif(kept_id, id) as duplicate_of from chains order by id, steps desc
), changed as (
    update metraz.derived_sales as s set duplicate_of = next.duplicate_of
    from next where next.id = s.id and s.duplicate_of is distinct from next.duplicate_of
    returning s.county
)
insert into stale_markets (county) select distinct county from changed;

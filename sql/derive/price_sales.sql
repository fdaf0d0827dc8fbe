-- A house's price is its own, or else its deed's total if nothing was sold with it but minor land: the parcel that it
-- stands on, up to 300 m² beside it, and up to 1,000 m² of road or strip. A share counts for its part of the area.

create temp table extras on commit drop as
select house.id, sum(land.other_buildings_m2) as other_buildings_m2,
       coalesce(sum(land.area_m2) filter (where other.share = 1), 0) as whole_land_m2,
       st_union(land.plot) filter (where other.share = 1) as whole_land,
       bool_and((other.is_land and (land.area_m2 is not null or land.is_road and other.share < 1)
                 and st_distance(land.plot, coalesce(house.plot, house.outline)) > 300 is not true
                 and (other.price between 0.15 * house.total and house.total - 1) is not true) is true)
       and sum(land.other_buildings_m2) <= 150
       and coalesce(sum(land.area_m2 * other.share) filter (where kind = 'beside'), 0) <= 300
       and coalesce(sum(land.area_m2 * other.share) filter (where kind = 'strip'), 0) <= 1000 as are_minor
from linked_houses as house
join sold_with as other on other.house_id = house.id
join lands as land on land.id = other.id,
lateral (select case
    when metraz._shared_m2(house.outline, land.plot) > st_area(house.outline) / 2
     and metraz._shared_m2(house.outline, house.plot) < st_area(house.outline) / 2 then 'under'
    when land.is_road or 2 * st_area(land.plot) / st_perimeter(land.plot) <= 6 then 'strip'
    else 'beside'
end as kind) as lie
group by house.id;

create temp table next_sales on commit drop as
select s.*, priced.price, with_land,
       metraz._vat(priced.price, coalesce(s.own_vat, case when extras.id is null or with_land or metraz._is_vat_rate(s.total_vat)
                                                          then s.total_vat end)) as vat,
       s.plot_area_m2 + case when with_land then extras.whole_land_m2 else 0 end as land_m2,
       case when with_land then coalesce(metraz._outline(st_union(s.plot, extras.whole_land)), s.plot) else s.plot end as land,
       s.other_buildings_m2 + case when with_land then extras.other_buildings_m2 else 0 end as outbuildings_m2
from linked_houses as s
left join extras on extras.id = s.id,
lateral (select case
    when s.own_price >= s.total and s.total > 0 and not extras.are_minor then null
    when metraz._exceeds_total(s.own_price, s.total) then null
    when s.own_price > 0 then s.own_price
    when extras.are_minor is not false and s.sees_whole_deed then s.total
end as price) as priced,
lateral (select (extras.are_minor and priced.price >= s.total and s.total > 0) is true as with_land) as land
where s.why_no_sale is null;
analyze next_sales;

-- What the user decided holds on to the building or the sale, whatever its sources come to call it.

-- The corrections of a house. One fits by an official id, or by an outline that is mostly the same.
create or replace function metraz._corrections(building_key text, cadastral_id text, outline geometry)
returns setof metraz.corrections
stable parallel safe rows 1
begin atomic
    select * from metraz.corrections as c
    where c.building_key = _corrections.building_key or c.cadastral_id = _corrections.cadastral_id
       or c.geom && outline and case least(st_dimension(c.geom), st_dimension(outline))
           when 0 then st_intersects(outline, c.geom)
           else metraz._shared_m2(outline, c.geom) > greatest(st_area(outline), st_area(c.geom)) * 0.51
       end;
end;

-- Each fact from the latest correction that gives it.
create or replace function metraz._corrected_facts(building_key text, cadastral_id text, outline geometry)
returns table (usable_area_m2 float8, storeys float8, height_m float8, note text)
stable parallel safe rows 1
begin atomic
    select metraz._first(array_agg(usable_area_m2 order by id desc)), metraz._first(array_agg(storeys order by id desc)),
           metraz._first(array_agg(height_m order by id desc)), metraz._first(array_agg(note order by id desc))
    from metraz._corrections(building_key, cadastral_id, outline);
end;

-- The sale that an exclusion is of: by its keys, or by its day, price and place. One of day and price may
-- have been edited since, unless other sales at that spot shared one of them.
create or replace function metraz._excluded_sale(e metraz.excluded_sales) returns bigint
stable parallel safe
begin atomic
    select s.id
    from metraz.derived_sales as s,
         lateral (select s.transaction_key = any (e.transaction_keys)
                         and (s.is_own or s.cadastral_id is not distinct from e.cadastral_id) as same_ids,
                         s.sold_on = e.sold_on as same_day, s.price is not distinct from e.price as same_price,
                         s.stated_area_m2 is not distinct from e.stated_area_m2 as same_area,
                         st_distance(s.geom, e.geom) as away_m) as facts
    where (s.transaction_key = any (e.transaction_keys) or s.cadastral_id = e.cadastral_id or s.geom && st_expand(e.geom, 30))
      and (same_ids or (s.cadastral_id = e.cadastral_id and same_day and (same_price or e.reach_m >= 0.5)) or case
              when e.reach_m < 0.5 or s.kind <> 'house' then away_m < 0.5 and same_day and same_price and same_area
              when same_day and same_price then away_m <= e.reach_m
              else (same_day or s.price = e.price) and away_m <= least(e.reach_m, 5)
          end)
    order by same_ids is true desc, same_day is true desc, same_price desc, away_m, same_area desc, s.id
    limit 1;
end;

-- What an exclusion knows its sale by. Within reach_m, no other sale has its day, or its price in one list.
-- Flats share their place, so only a house's sale has any reach.
create or replace function metraz._marks_of_sale(kept_id bigint)
returns table (transaction_keys text[], cadastral_id text, sold_on date, price numeric, stated_area_m2 float8,
               geom geometry, reach_m float8)
stable parallel safe rows 1
begin atomic
    select tellings.keys, tellings.cadastral_id, s.sold_on, s.price, s.stated_area_m2, s.geom,
           (select case when s.kind = 'house' then least(min(st_distance(other.geom, s.geom)) / 2, 30) else 0 end
            from metraz._sold_houses as other
            where st_dwithin(other.geom, s.geom, 60) and coalesce(other.duplicate_of, other.id) <> s.id
              and (other.sold_on = s.sold_on or (other.price, other.dataset_id) = (s.price, s.dataset_id)))
    from metraz.derived_sales as s,
         lateral (select array_agg(transaction_key order by transaction_key) as keys, min(cadastral_id) as cadastral_id
                  from metraz.derived_sales where id = s.id or duplicate_of = s.id) as tellings
    where s.id = kept_id;
end;

create or replace view metraz.decisions as
select text 'correction' as kind, c.id, c.name, c.made_on,
       exists (select from metraz.derived_buildings as b, metraz._corrections(b.key, null, b.geom) as fitting
               where (b.key = c.building_key or b.geom && c.geom) and fitting.id = c.id)
       or exists (select from metraz._sold_houses as s, metraz._corrections(null, s.cadastral_id, s.footprint) as fitting
                  where (s.cadastral_id = c.cadastral_id or s.geom && c.geom) and fitting.id = c.id) as in_force,
       c.usable_area_m2, c.storeys, c.height_m, null::date as sold_on, null::numeric as price, c.note,
       st_pointonsurface(c.geom) as geom
from metraz.corrections as c
union all
select 'exclusion', e.id, e.name, e.made_on, metraz._excluded_sale(e) is not null, null, null, null, e.sold_on, e.price, e.reason, e.geom
from metraz.excluded_sales as e;

comment on view metraz.decisions is
'One row for each correction and each exclusion that you have made. One that fits no loaded house or sale is kept, '
'with in_force false. Areas are in m² and heights in metres; what the decision does not say is NULL.';

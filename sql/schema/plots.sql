-- What is particular to plots of bare land.

-- The register's zones (annex 9 to the cadastre's regulation), with the symbols that local plans use for them, and a pattern
-- for their names, in lower case without Polish letters or spaces. A name takes the first that it fits.
create or replace function metraz._zones() returns table (code text, plot_kind text, symbols text, name text)
immutable parallel safe
begin atomic
    values ('BP', null, '', '^brak|^bez(planu|mpzp)'),
           ('WZ', 'permit', '', 'warunk.*zabudowy'),
           ('MW', 'multi_family', 'MWW MWK', 'wielorodzinn'),
           ('MN', 'single_family', 'MNW MNB MNS MJ', 'jednorodzinn|mieszkaniow|^(dzialka)?budowlan'),
           ('UC', 'commercial', '', 'obiektowhandlow'),
           ('RU', 'industrial', '', 'obslugiprodukcji'),
           ('U', 'commercial', 'UH', 'uslug'),
           ('US', 'other', '', 'sport|rekreac'),
           ('RM', 'farmland', 'RZM', 'zagrodow'),
           ('R', 'farmland', 'RN RP RNR', 'roln|orne|^lak[ai]|pastwisk|^(r|ps)[iv]+[ab]?$'),
           ('PG', 'other', '', 'gornicz'),
           ('P', 'industrial', 'PP PS', 'produkc|przemysl'),
           ('ZN', 'other', '', 'ochronyprzyrody|zakazzabudowy'),
           ('ZL', 'forest', 'L LS', '^las|lesn'),
           ('ZP', 'other', 'Z', 'zielen'),
           ('ZD', 'other', '', 'ogrod'),
           ('ZC', 'other', '', 'cmentarz'),
           ('WM', 'other', '', 'morskich'),
           ('KW', 'road', '', 'komunikacjiwodnej'),
           ('WS', 'other', '', 'wodpowierzchn'),
           ('KDW', 'road', 'KR', 'drog.*wewnetrzn'),
           ('KD', 'road', 'KDD KDL KDZ KDG', 'drog'),
           ('TIT', 'other', '', 'infrastruktur'),
           ('INN', 'other', '', '^inn');
end;

-- The codes of a zoning as it is written: "MN;U", "12MN/U", or zones' names. One that is not understood is kept as written.
create or replace function metraz._zone_codes(written text) returns text[]
immutable parallel safe
begin atomic
    select array_agg(distinct code order by code)
    from regexp_split_to_table(left(written, 500), '[;\n]') as part,
         regexp_replace(metraz._folded(part), '^\s*([a-z]{1,3})\s+[-–]\s.*', '\1') as label,
         unnest(case when label ~ '[a-z]{4}' or label ~ '^\s*las\s*$' then array[regexp_replace(label, '[^a-z]', '', 'g')]
                     else regexp_split_to_array(label, '[^a-z]+') end) as word,
         lateral (select coalesce(
             (select z.code from metraz._zones() as z where upper(word) = any (string_to_array(z.symbols, ' ') || z.code)),
             (select z.code from metraz._zones() as z where word ~ z.name limit 1),
             word) as code) as known
    where word <> '';
end;

-- Of codes joined by ';'. A road along it, or services allowed beside homes, do not change what land is for. NULL with no plan.
create or replace function metraz._zoned_kind(zoning text) returns text
immutable parallel safe
begin atomic
    select case
        when kinds is null then case when has_road then 'road' end
        when cardinality(kinds) = 1 then kinds[1]
        when kinds <@ '{single_family, commercial, permit}' and 'single_family' = any (kinds) then 'single_family'
        when kinds <@ '{multi_family, single_family, commercial, permit}' and 'multi_family' = any (kinds) then 'multi_family'
        when kinds <@ '{industrial, commercial, permit}' and 'industrial' = any (kinds) then 'industrial'
        when kinds <@ '{farmland, forest}' then 'farmland'
        else 'mixed'
    end
    from (select array_agg(distinct kind) filter (where kind <> 'road') as kinds, bool_or(kind = 'road') as has_road
          from string_to_table(zoning, ';') as written
          left join metraz._zones() as zone on zone.code = written,
          -- Land of a zone that is not understood must not pass for land that may be built on.
          lateral (select case when zone.code is null then 'other' else zone.plot_kind end as kind) as known) as found;
end;

-- Whose price model a kind of plot belongs to. NULL for land that has no market of its own.
create or replace function metraz._land_segment(plot_kind text) returns text
immutable parallel safe
return case when plot_kind in ('farmland', 'forest') then 'farmland' when plot_kind not in ('other', 'road', 'sliver') then 'plot' end;

create or replace function metraz._is_sliver(area_m2 float8, width_m float8) returns boolean
immutable parallel safe
return area_m2 < 150 or width_m < 10;

-- Most registers state no zoning, and the cadastre calls land farmland until it is built on. Under 0.3 ha, the size from
-- which the law on farm holdings restricts its sale, such land may be either, and is a kind of its own.
create or replace function metraz._plot_kind(zoning text, use text, area_m2 float8, width_m float8, has_unzoned_field boolean)
returns text
immutable parallel safe
return case
    when use = 'transport' then 'road'
    when metraz._is_sliver(area_m2, width_m) then 'sliver'
    when has_unzoned_field and metraz._land_segment(metraz._zoned_kind(zoning)) = 'plot' then 'mixed'
    else coalesce(case when zoning is not null then metraz._zoned_kind(zoning) end, case
        when use = 'forest' then 'forest'
        when use = 'farm' and area_m2 < 3000 then 'unzoned_farm'
        when use = 'farm' then 'farmland'
        when use = 'other' then 'other'
        else 'unzoned'
    end)
end;

-- In the order in which the price model numbers them.
create or replace function metraz._plot_kinds() returns text[]
immutable parallel safe
return '{single_family, unzoned, unzoned_farm, permit, multi_family, commercial, industrial, mixed, farmland, forest, other, road,
         sliver}'::text[];

-- That of the rectangle with its area and perimeter. A drive makes that too narrow, so a narrow plot is measured by
-- the widest circle in it, which is slow.
create or replace function metraz._plot_width_m(outline geometry) returns float8
immutable strict parallel safe
begin atomic
    select round(case when width_m < 12 then 2 * (st_maximuminscribedcircle(outline)).radius else width_m end::numeric, 1)
    from (select least(quarter_m - sqrt(greatest(quarter_m ^ 2 - st_area(outline), 0)), sqrt(st_area(outline))) as width_m
          from (select st_perimeter(outline) / 4 as quarter_m) as perimeter) as rectangle;
end;

create or replace function metraz._plot_shape(outline geometry, width_m float8) returns text
immutable parallel safe
return case
    when st_numgeometries(outline) > 1 then 'in_pieces'
    when st_area(outline) < 0.7 * st_area(st_convexhull(outline)) then 'irregular'
    when st_area(outline) > 4 * width_m ^ 2 then 'elongated'
    when outline is not null then 'compact'
end;

-- Registers seldom state the 23% VAT on land. It shows in an odd price that is 1.23 times a whole one.
create or replace function metraz._evident_vat(price numeric) returns numeric
immutable parallel safe
return case when price >= 1000 and price % 1.23 = 0 and price % 1000 <> 0 then round(price - price / 1.23, 2) end;

create or replace view metraz.plot_sales as
select id, cadastral_id, geom, sold_on, price, plot_area_m2, round(price / plot_area_m2::numeric, 2) as price_per_m2, zoning,
       land_use, plot_kind,
       case when plot_kind in ('single_family', 'multi_family', 'commercial', 'industrial', 'permit') then true
            when metraz._land_segment(plot_kind) is distinct from 'plot' then false end as is_building_plot,
       shape, width_m, parcel_ids, market, vat, transaction_kind, property_right, town, street, house_number,
       nullif(county, '') as county, source_id, metraz._shown_flags(flags, duplicate_of, is_outlier) as flags,
       excluded_because, fabric_type, duplicate_of, other_columns
from metraz.derived_sales
where kind = 'plot';

comment on view metraz.plot_sales is
'One row for each sale of whole bare land, of one parcel or several, on any terms. price is gross, in złoty, and NULL if the deed '
'does not tell this land''s own. plot_area_m2 is checked against the outline. zoning has the register''s codes, such as MN;U, and is '
'NULL where it gives none. plot_kind is what sales must agree in: single_family, multi_family, commercial, industrial, permit, '
'mixed, farmland, forest, other, road, sliver, or with no zoning unzoned and unzoned_farm. is_building_plot is NULL where the register '
'does not tell. cadastral_id is the largest parcel''s. flags has outlying_price where the unit price is far from its market''s.';

-- Those of the land at a point or within an outline, however they were entered.
create or replace function metraz._own_plot_sales(land geometry) returns bigint[]
stable strict parallel safe set enable_seqscan = off
return array(
    select distinct own.id from metraz.derived_sales as s, unnest(array[s.id, s.duplicate_of]) as own (id)
    where s.kind = 'plot' and own.id is not null
      and (s.plot && land and case when st_dimension(land) = 2 then metraz._same_place(s.plot, land) else st_intersects(s.plot, land) end
           or s.plot is null and st_dwithin(s.geom, land, 3)));

-- The kind of plot that the argument `zoning` names. With none, it is a sliver if it is one, or has the kind of its own
-- latest sale, or else the commonest among the nearest sales.
-- Only land of 0.3 ha is ever assumed to be farmland.
create or replace function metraz._kind_of_plot(land geometry, area_m2 float8, zoning text, on_date date) returns text
language plpgsql stable parallel safe set search_path from current
set jit = off set plan_cache_mode = force_generic_plan set enable_seqscan = off as $$
declare
    here constant geometry := st_pointonsurface(land);
    until constant date := coalesce(on_date, current_date);
    codes text[];
begin
    if lower(trim(zoning)) = any (metraz._plot_kinds()) then
        return lower(trim(zoning));
    elsif zoning is not null then
        codes := metraz._zone_codes(zoning);
        if (codes <@ array(select code from metraz._zones())) is not true then
            perform _metraz_refuse('zoning', 'the code or name of a zone, such as MN, MW, U, P, R or WZ, or one of: '
                                   || array_to_string(metraz._plot_kinds(), ', '), quote_literal(zoning));
        end if;
        return coalesce(metraz._zoned_kind(array_to_string(codes, ';')), 'unzoned');
    elsif metraz._is_sliver(area_m2, case when st_dimension(land) = 2 then metraz._plot_width_m(land) end) then
        return 'sliver';
    end if;
    return coalesce(
        (select s.plot_kind from metraz._sales as s
         where s.id = any (metraz._own_plot_sales(land)) and s.area_m2 between _kind_of_plot.area_m2 / 2 and _kind_of_plot.area_m2 * 2
           and s.day <= until
         order by s.day desc, s.id limit 1),
        (select mode() within group (order by plot_kind)
         from (select s.plot_kind from metraz._sales_near('plot', here, 50000, '1950-01-01', until, null, null, false) as s
               where s.area_m2 between _kind_of_plot.area_m2 / 2 and _kind_of_plot.area_m2 * 2
                 and (metraz._land_segment(s.plot_kind) = 'plot' or s.plot_kind = 'farmland' and _kind_of_plot.area_m2 >= 3000)
               limit 12) as nearest),
        'unzoned');
end $$;

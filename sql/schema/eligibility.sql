-- Which sales are evidence of a market, for any kind of property.
-- Each _why_… function gives the code of the first reason that applies, or NULL. They take plain columns and hold no
-- query, so that the planner inlines them.

-- Logic goes by the code. The label is for people, and reports translate it.
create or replace function metraz._left_out_reasons() returns table (code text, label text, is_restorable boolean)
immutable parallel safe
begin atomic
    values ('after_valuation_date', 'after the valuation date', false),
           ('duplicate', 'duplicate', false),
           ('own_sale', 'own sale', false),
           ('no_usable_date', 'no usable date', false),
           ('too_old', 'too old', false),
           ('no_price', 'no price of its own', false),
           ('no_usable_area', 'no usable area', false),
           ('excluded', 'excluded by you', false),
           ('primary_market', 'primary market', false),
           ('secondary_market', 'secondary market', false),
           ('vat_not_stated', 'VAT not stated', false),
           ('special_terms', 'special terms', true),
           ('different_right', 'different right', true),
           ('other_buildings', 'other buildings', true),
           ('small_plot', 'small plot', true),
           ('newer_in_building', 'newer sales in its building', false),
           ('with_extras', 'price includes extras', true),
           ('road', 'road', false),
           ('sliver', 'sliver', false),
           ('farmland', 'farmland', false),
           ('zoning_not_stated', 'zoning not stated', true),
           ('different_zoning', 'different zoning', true),
           ('outside_polygon', 'outside the polygon', false),
           ('estimated_area', 'estimated area', false),
           ('different_fabric', 'different fabric', false),
           ('area_out_of_range', 'area', false),
           ('plot_out_of_range', 'plot', false),
           ('storeys_out_of_range', 'storeys', false),
           ('floor_out_of_range', 'floor', false),
           ('rooms_out_of_range', 'rooms', false),
           ('large_plot', 'large plot', true),
           ('outlying_price', 'outlying price', true),
           ('same_batch', 'same developer''s batch', true),
           ('less_similar', 'less similar', false);
end;

-- Labels by code. Being immutable, it is worked out once for a plan, and not for each row.
create or replace function metraz._left_out_labels() returns jsonb
immutable parallel safe
return (select jsonb_object_agg(code, label) from metraz._left_out_reasons());

-- The reason that a user's word in `restore` stands for, by its code or its label. No row for any other word.
create or replace function metraz._restorable_reason(name text) returns table (code text, label text)
immutable parallel safe
begin atomic
    select code, label from metraz._left_out_reasons() where is_restorable and lower(trim(name)) in (code, lower(label));
end;

-- The argument `restore` as the rules below read it: reasons as codes, and sales' ids, which hold a digit, in lower case.
create or replace function metraz._restored(restore text[]) returns text[]
language plpgsql stable parallel safe set search_path from current as $$
declare
    name text;
    reason text;
    restored text[] := '{}';
begin
    foreach name in array coalesce(restore, '{}') loop
        continue when name is null;
        select code into reason from metraz._restorable_reason(name);
        if reason is null and name !~ '\d' then
            perform _metraz_refuse('restore', 'ids of sales, or any of: ' || string_agg(label, ', '), restore::text)
            from metraz._left_out_reasons() where is_restorable;
        end if;
        restored := restored || coalesce(reason, lower(trim(name)));
    end loop;
    return restored;
end $$;

-- Refuses wrong values of the arguments that every search for comparables has.
create or replace function metraz._check_search(
    on_date date, sold_from date, market text, property_right text, max_distance_m float8, max_count int
) returns void
language plpgsql stable parallel safe set search_path from current as $$
begin
    if market not in ('secondary', 'primary', 'any') then
        perform _metraz_refuse('market', 'secondary, primary or any', quote_literal(market));
    elsif property_right not in ('ownership', 'perpetual_usufruct', 'any') then
        perform _metraz_refuse('property_right', 'ownership, perpetual_usufruct or any', quote_literal(property_right));
    elsif sold_from > on_date then
        perform _metraz_refuse('sold_from', 'on or before ' || on_date, sold_from::text);
    end if;
    perform _metraz_size(max_distance_m, 'max_distance_m'), _metraz_size(max_count, 'max_count');
end $$;

-- Whether the user has restored this very sale, by any of its ids.
create or replace function metraz._is_named(restored text[], id bigint, source_id text, cadastral_id text) returns boolean
immutable parallel safe
return restored <> '{}' and restored && array[lower(source_id), lower(cadastral_id), id::text];

create or replace function metraz._lacks_date(flags text[]) returns boolean
immutable parallel safe
return flags && '{no_date, impossible_date}';

-- NULL for a price whose VAT is unknown.
create or replace function metraz._lacks_price(flags text[], net_price numeric) returns boolean
immutable parallel safe
return flags && '{no_price, token_price}' or net_price <= 0;

-- Terms that the register does not state are taken to be the open market's.
create or replace function metraz._on_special_terms(transaction_kind text) returns boolean
immutable parallel safe
return coalesce(transaction_kind, 'open_market') <> 'open_market';

-- The sale gives no unit price of another property in the period. Nothing restores it.
create or replace function metraz._why_no_evidence(
    sold_on date, flags text[], duplicate_of bigint, is_own_sale boolean, net_price numeric, area_m2 float8,
    sold_from date, on_date date
) returns text
immutable parallel safe
return case
    when sold_on > on_date and not metraz._lacks_date(flags) then 'after_valuation_date'
    when duplicate_of is not null then 'duplicate'
    when is_own_sale then 'own_sale'
    when metraz._lacks_date(flags) then 'no_usable_date'
    when sold_on < sold_from then 'too_old'
    when metraz._lacks_price(flags, net_price) then 'no_price'
    when area_m2 is null then 'no_usable_area'
end;

-- The user has excluded the sale, or it is not of the market asked for. A sale of an unstated market counts as secondary.
create or replace function metraz._why_not_in_market(
    excluded_because text, market text, vat numeric, is_named boolean, asked_market text
) returns text
immutable parallel safe
return case
    when excluded_because is not null and not is_named then 'excluded'
    when market = 'primary' and asked_market = 'secondary' and not is_named then 'primary_market'
    when market is distinct from 'primary' and asked_market = 'primary' then 'secondary_market'
    when market = 'primary' and vat is null then 'vat_not_stated'
end;

-- The price was not freely agreed, or was paid for another right than the one asked for.
create or replace function metraz._why_other_terms(
    transaction_kind text, property_right text, is_named boolean, asked_right text, restored text[]
) returns text
immutable parallel safe
return case
    when is_named then null
    when metraz._on_special_terms(transaction_kind) and 'special_terms' <> all (restored) then 'special_terms'
    when asked_right <> 'any' and metraz._in_usufruct(property_right) <> (asked_right = 'perpetual_usufruct')
     and 'different_right' <> all (restored) then 'different_right'
end;

-- Much of the price was for other buildings, or the house was sold with hardly any land.
create or replace function metraz._why_unusual_house(
    covered_m2 float8, plot_m2 float8, other_buildings_m2 float8, restored text[]
) returns text
immutable parallel safe
return case
    when other_buildings_m2 > greatest(70, covered_m2 / 2) and 'other_buildings' <> all (restored) then 'other_buildings'
    when plot_m2 < 1.3 * covered_m2 and 'small_plot' <> all (restored) then 'small_plot'
end;

-- The price of a house on a farm's worth of land is mostly the land's. NULL if the user has set a limit of their own.
create or replace function metraz._largest_plot_m2(usual_plot_m2 float8, min_plot_m2 float8, max_plot_m2 float8) returns float8
immutable parallel safe
return case when max_plot_m2 is null then 5 * greatest(min_plot_m2, usual_plot_m2) end;

-- Its price also paid for a garage or a shop, or enough newer sales stand for its building.
create or replace function metraz._why_unusual_flat(flags text[], is_past_newest boolean, restored text[]) returns text
immutable parallel safe
return case
    when is_past_newest then 'newer_in_building'
    when 'with_extras' = any (flags) and 'with_extras' <> all (restored) then 'with_extras'
end;

-- Roads, slivers and farmland are never let in as a class. Other land may be, where the register is silent or the user knows better.
create or replace function metraz._why_other_land(plot_kind text, flags text[], asked_kind text, restored text[]) returns text
immutable parallel safe
return coalesce(
    case
        when plot_kind = asked_kind then null
        when plot_kind in ('road', 'sliver', 'farmland') then plot_kind
        when plot_kind in ('unzoned', 'unzoned_farm') then case when 'zoning_not_stated' <> all (restored) then 'zoning_not_stated' end
        when 'different_zoning' <> all (restored) or metraz._land_segment(plot_kind) is distinct from 'plot' then 'different_zoning'
    end,
    case when 'with_buildings' = any (flags) and 'other_buildings' <> all (restored) then 'other_buildings' end);

-- The filters that hold even for a sale restored by name.
create or replace function metraz._why_filtered_out(geom geometry, area_source text, region geometry, allow_estimates boolean)
returns text
immutable parallel safe
return case
    when not st_intersects(geom, region) then 'outside_polygon'
    when not allow_estimates and area_source = 'estimate' then 'estimated_area'
end;

-- A NULL limit is no limit, and an unknown figure fails any other.
create or replace function metraz._is_out_of_range(figure float8, least_allowed float8, most_allowed float8) returns boolean
immutable parallel safe
return coalesce(figure, '-infinity') < least_allowed or coalesce(figure, 'infinity') > most_allowed;

-- Users build their own views on these, which stay as they are if a column is only added at the end.

create or replace view metraz.buildings as
select b.id, b.source_id, b.geom, b.kind, b.storeys, b.covered_area_m2, b.height_m, b.height_source,
       coalesce(a.usable_area_m2, b.model_area_m2) as usable_area_m2,
       coalesce(a.usable_area_low_m2, b.model_low_m2) as usable_area_low_m2,
       coalesce(a.usable_area_high_m2, b.model_high_m2) as usable_area_high_m2,
       coalesce(a.usable_area_source, case when b.model_area_m2 is not null then 'estimate' end) as usable_area_source,
       case when coalesce(a.usable_area_source, 'estimate') = 'estimate' then b.estimate_basis end as estimate_basis,
       case when coalesce(a.usable_area_source, 'estimate') = 'estimate' and b.model_area_m2 is not null
            then _metraz_norm(null) end as norm,
       _metraz_area_note(b.note, case when a.usable_area_source = 'estimate' then a.attic_probability end) as note, b.roof_type, b.eaves_m, b.pitch_deg, nullif(b.county, '') as county, b.status,
       case when b.height_source = 'inferred' then greatest(b.height_m - b.height_reach_m, 0) end as height_low_m,
       b.height_m + b.height_reach_m as height_high_m, f.fabric_type,
       case when a.usable_area_source = 'estimate' then a.attic_probability end as attic_probability,
       case when coalesce(a.usable_area_source, 'estimate') = 'estimate' and b.model_area_m2 is not null
            then coalesce((
           select stated_areas + borrowed_areas from metraz.county_lessons where county = b.county), 0) end as stated_areas_used,
       b.party_wall_m, b.has_garage_apart
from metraz.derived_buildings as b
left join metraz.fabric_buildings as f on f.building_id = b.id
left join metraz.derived_areas as a on a.building_id = b.id;

comment on view metraz.buildings is
'One row for each standing building, from BDOT10k, the cadastre, a polygon layer, a 3D model or several. height_m is to the '
'ridge; it is NULL if unknown, and its 90% interval unless it is inferred. Heights are in metres and pitch in '
'degrees. The usable area (m²) and its 90% interval are NULL for what is not a house, and note says why. norm is NULL '
'for a stated area, whose norm is not known. fabric_type is NULL until `metraz fabric` has run. attic_probability is the '
'chance of an attic above the recorded storeys; it is NULL if they are your own, the area is stated, or none can be missing. stated_areas_used '
'counts the stated areas, of this county and like ones, that an estimate rests on. party_wall_m is NULL if no wall is '
'shared with another home, and has_garage_apart unless a garage stands on the same parcel.';

create or replace view metraz.retired_buildings as
select id, source_id, geom, kind, storeys, nullif(county, '') as county, retired_on
from metraz.source_footprints
where retired_on is not null and is_current;

comment on view metraz.retired_buildings is
'Buildings that a complete edition of their county no longer has, with the day that this was noticed. kind, '
'storeys and county are NULL where the source did not say.';

create or replace view metraz.transactions as
select id, source_id, sold_on, price, vat, kind, market, seller, buyer, property_count, nullif(county, '') as county,
       version, flags, why_no_sale, property_kind, geom, town, street, house_number
from metraz.derived_transactions
where not is_own;

comment on view metraz.transactions is
'One row for each transaction in the price register, of any kind. price is the gross total for all of its '
'properties, in złoty. What the register leaves empty is NULL. why_no_sale is NULL if it is in house_sales, '
'flat_sales or plot_sales, and otherwise a code for the reason. property_kind is house, flat, plot, other_premises, '
'other_building or land. That, the point and the address are of the chief thing sold.';

create or replace view metraz.own_transactions as
select t.id, t.source_id, d.name as file, t.sold_on, t.price, t.vat, t.kind, t.market, t.flags,
       case when exists (select from metraz.derived_sales as s where s.transaction_key = t.key and s.is_repeat)
            then 'repeat' else t.why_no_sale end as why_no_sale,
       t.written_place, t.other_columns, t.property_kind
from metraz.derived_transactions as t join metraz.datasets as d on d.id = t.dataset_id
where t.is_own;

comment on view metraz.own_transactions is
'One row for each row of your own tables of sales, with the columns of transactions. why_no_sale is NULL if it is in '
'a view of sales. written_place is the address or id of a row with no coordinates, and other_columns holds your other cells.';

create or replace view metraz.house_sales as
select s.id, s.cadastral_id, s.geom, s.sold_on, s.price, s.plot_area_m2,
       s.usable_area_m2, s.usable_area_low_m2, s.usable_area_high_m2, s.usable_area_source,
       case when s.usable_area_source = 'estimate' then s.estimate_basis end as estimate_basis,
       round(s.price / s.usable_area_m2::numeric, 2) as price_per_m2,
       case when s.usable_area_source = 'estimate' then _metraz_norm(null) end as norm,
       s.covered_area_m2, s.storeys, s.height_m, s.height_source, s.other_buildings_m2,
       s.transaction_kind, s.market, s.property_right, s.vat, s.town, s.street, s.house_number,
       nullif(s.county, '') as county, s.source_id, s.building_id,
       metraz._shown_flags(s.flags, s.duplicate_of, s.is_outlier) as flags, s.excluded_because,
       s.fabric_type, s.duplicate_of, s.other_columns,
       case when s.usable_area_source = 'estimate' then s.attic_probability end as attic_probability,
       case when s.usable_area_source = 'estimate' then coalesce((
           select stated_areas + borrowed_areas from metraz.county_lessons where county = s.county), 0) end as stated_areas_used
from metraz._sold_houses as s
where not s.is_repeat;

comment on view metraz.house_sales is
'One row for each sale of one whole house, on any terms. price is gross, in złoty, includes the plot, and is NULL if the deed '
'does not tell this property''s own. Areas are in m², with a 90% interval. An estimate_basis of ''register '
'footprint'' marks the weakest estimates. source_id is the transaction''s, and geom a point in the house. '
'duplicate_of is the id of the row that counts, where this one tells of the same sale. other_columns holds the other '
'cells of your own table, by their headings. flags has outlying_price where the unit price is far from its market''s. '
'attic_probability and stated_areas_used are as in buildings.';

comment on table metraz.loads is
'One row for each attempt to load a source, with its counts of features. status is running, done or failed. error, '
'and error_code for programs, are NULL unless it failed, and finished_at while it runs or if it was killed.';

comment on table metraz.loaded_files is
'One row for each file or layer of a load that is done: read = added + changed + unchanged + rejected. Nothing is NULL.';

comment on table metraz.rejected is
'One row for each feature that was not loaded, with the reason, and its code for programs. source_id is NULL if the feature has no id.';

comment on table metraz.removed is
'One row for each sale or building that a load found gone from a file of your own, with what it said in facts. '
'Nothing is NULL.';

comment on table metraz.sources is
'One row for each source that `metraz reload` follows. error is NULL if its last check went well, the digests if '
'it has never loaded, and source_crs, layer and complete if that option was not given.';

create or replace view metraz.valuations as
select id, title, kind, on_date, value, geom, made_at, saved_at, revision from metraz.saved_valuations;

comment on view metraz.valuations is
'One row for each saved valuation, which only metraz_loader may read. value is in złoty, net of VAT, and NULL while its '
'method lacks sales or its weights do not add up. `metraz valuation show` gives the rest.';

-- The one way from a house's facts to its area, for stored houses and for those whose facts a user overrides.

-- Only a row type.
create or replace view metraz._area_inputs as
select null::bigint as id, null::float8 as covered_m2, null::float8 as perimeter_m, null::text as outline_source,
       null::float8 as height_m, null::text as height_source, null::float8 as height_reach_m, null::float8 as storeys,
       null::text as roof_type, null::float8 as lod2_area_m2, null::float8 as knee_wall_m, null::float8 as garage_m2,
       null::text as storeys_source, null::float8 as hull_m2, null::float8 as width_m, null::float8 as eaves_m, null::float8 as lod1_top_m,
       null::float8 as party_wall_m, null::boolean as has_garage_apart
where false;

-- Standard error of a ridge height. A LoD2 model stands on the lowest terrain point, and the LoD1
-- correction errs by 0.9 m on top of that. An inferred height errs by its own 90% reach about such heights.
create or replace function metraz._height_error_m(height_source text, reach_m float8) returns float8
immutable parallel safe
return case height_source
    when 'lod2' then 0.5 when 'lod1' then 1.0 when 'inferred' then sqrt(1.0 + (reach_m / 1.645) ^ 2) else 0
end;

-- Roofs and floors of LoD2 models. `place` is each one's in the arrays.
create or replace function metraz._measure_models(model_ids bigint[], covered_m2 float8[], storeys float8[], norm text)
returns table (place bigint, roof_type text, eaves_m float8, pitch_deg float8, area_m2 float8)
stable parallel safe
begin atomic
    -- The model's outline may be a little off today's footprint.
    select r.place, r.roof_type, r.eaves_m, r.pitch_deg, round((r.area_m2 * r.scale)::numeric, 2)::float8
    from (select array_agg(asked.place) as places, array_agg(_metraz_faces(m.surfaces)) as faces,
                 array_agg(st_area(m.geom)) as modelled_m2, array_agg(st_perimeter(m.geom)) as perimeter_m,
                 array_agg(asked.sn) as sn, array_agg(asked.m2 / st_area(m.geom)) as scales
          from unnest(model_ids, covered_m2, storeys) with ordinality as asked (id, m2, sn, place),
               lateral (select surfaces, geom from metraz.source_models where id = asked.id offset 0) as m) as batch,
         _metraz_measure_lod2(faces, modelled_m2, perimeter_m, sn, _metraz_norm(norm)) as measured,
         unnest(places, measured.roof_type, measured.eaves_m, measured.pitch_deg, measured.usable_area_m2, scales)
             as r (place, roof_type, eaves_m, pitch_deg, area_m2, scale);
end;

-- area_m2 = plain_m2 × lod2_factor × height_factor, with the storeys taken as true. Where there is no area, note says why.
-- with_attic_m2 and attic_evidence are NULL unless the storeys come from records that may omit an attic.
create or replace function metraz._estimate_areas(houses metraz._area_inputs[], norm text)
returns table (id bigint, plain_m2 float8, lod2_factor float8, height_factor float8, area_m2 float8, low_m2 float8,
               high_m2 float8, basis text, note text, with_attic_m2 float8, attic_evidence float8)
stable parallel safe
begin atomic
    with checked as (
        select house.id, covered_m2, outline_source, believed.height_m, height_source, height_reach_m, storeys, roof_type,
               lod2_area_m2, knee_wall_m, garage_m2, perimeter_m, hull_m2, width_m, eaves_m, lod1_top_m, party_wall_m, has_garage_apart,
               storeys_source in ('bdot10k', 'cadastre', 'model') as is_recorded,
               _metraz_why_no_house(covered_m2, perimeter_m, believed.height_m, storeys) as why_no_house
        from unnest(houses) as house,
             -- A guessed height is no reason to deny that something is a house.
             lateral (select case when height_source <> 'inferred' or house.height_m <= 20 then house.height_m end as height_m
                     ) as believed
    ), batch as (
        select array_agg(id) as ids, array_agg(covered_m2) as covered_m2, array_agg(height_m) as height_m,
               array_agg(storeys) as storeys, array_agg(_metraz_between(knee_wall_m, 'knee_wall', 0, 4)) as knee_wall_m,
               array_agg(_metraz_garage(garage_m2, covered_m2)) as garage_m2, array_agg(_metraz_roof(roof_type)) as roof_type,
               array_agg(case when height_m is not null then metraz._height_error_m(height_source, height_reach_m) end) as error_m,
               array_agg(lod2_area_m2) as lod2_area_m2, array_agg(perimeter_m) as perimeter_m, array_agg(hull_m2) as hull_m2, array_agg(width_m) as width_m,
               array_agg(case when height_source = 'lod2' then eaves_m end) as eaves_m,
               array_agg(case when height_source = 'lod1' then lod1_top_m end) as lod1_top_m, array_agg(party_wall_m) as party_wall_m,
               array_agg(has_garage_apart) as has_garage_apart, array_agg(is_recorded) as is_recorded,
               array_agg(concat_ws(', ', outline_source, case when height_m is not null then height_source || ' height' end,
                                   case when storeys is not null then 'storeys' end,
                                   case when lod2_area_m2 is not null then 'lod2 floors' end,
                                   case when knee_wall_m is not null then 'knee wall' end,
                                   case when garage_m2 is not null then 'garage' end)) as basis
        from checked where why_no_house is null having count(*) > 0
    )
    select e.id, round(e.plain_m2 * 100) / 100, round(e.lod2_factor * 1e5) / 1e5, round(e.height_factor * 1e5) / 1e5,
           round(e.area_m2 * 100) / 100, round(e.low_m2 * 100) / 100, round(e.high_m2 * 100) / 100, e.basis, e.note,
           round(e.with_attic_m2 * 100) / 100, round(e.attic_evidence * 100) / 100
    from batch,
         _metraz_area_steps(covered_m2, perimeter_m, hull_m2, width_m, height_m, storeys, error_m, _metraz_norm(norm), 0.9, knee_wall_m,
                            garage_m2, roof_type, is_recorded, lod2_area_m2, eaves_m, lod1_top_m, party_wall_m,
                            has_garage_apart) as r,
         unnest(ids, r.plain, r.lod2_factor, r.height_factor, r.estimate, r.low, r.high, basis, r.note, r.with_attic,
                r.attic_evidence)
             as e (id, plain_m2, lod2_factor, height_factor, area_m2, low_m2, high_m2, basis, note, with_attic_m2, attic_evidence)
    union all
    select id, null, null, null, null, null, null, null, why_no_house, null, null from checked where why_no_house is not null;
end;

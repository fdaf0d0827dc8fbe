-- Checks of arguments. They are SQL, not Python, so that an error carries no traceback.

create or replace function _metraz_refuse(argument text, rule text, given text) returns text
language plpgsql immutable parallel safe set search_path = pg_catalog, pg_temp as $$
begin
    raise exception '% must be %, not %', argument, rule, given using errcode = 'invalid_parameter_value';
end $$;

-- NaN sorts above infinity, so one comparison refuses both.
create or replace function _metraz_size(given float8, argument text) returns float8
immutable parallel safe
return case
    when given < 0 or given >= 'infinity'
    then _metraz_refuse(argument, 'a finite number of zero or more', given::text)::float8
    else given
end;

create or replace function _metraz_between(given float8, argument text, least_allowed float8, most_allowed float8)
returns float8
immutable parallel safe
return case
    when given not between least_allowed and most_allowed
    then _metraz_refuse(argument, 'from ' || least_allowed::text || ' to ' || most_allowed::text, given::text)::float8
    else given
end;

-- The numbers are CityGML's roofType codes, from the SIG3D list that GUGiK uses.
create or replace function _metraz_roof(roof_type text) returns text
immutable parallel safe
return case
    when lower(trim(roof_type)) in ('flat', 'płaski', 'plaski', '1000') then 'flat'
    when lower(trim(roof_type)) in ('gable', 'gabled', 'dwuspadowy', 'half-hipped', 'mansard', 'monopitch',
                                    '1010', '1020', '1030', '1050', '1060') then 'gable'
    when lower(trim(roof_type)) in ('hip', 'hipped', 'czterospadowy', 'wielospadowy', 'kopertowy', 'pavilion',
                                    '1040', '1070') then 'hipped'
    when roof_type is null or lower(trim(roof_type)) in ('', 'unknown', 'other', '1080', '1090', '1100', '1110',
                                                         '1120', '1130', '1140') then null
    else _metraz_refuse('roof_type', 'flat, gable, hipped or a CityGML roof code', quote_literal(roof_type))
end;

create or replace function _metraz_norm(norm text) returns text
immutable parallel safe
return case
    when norm is null or norm = 'PN-ISO 9836:1997' or norm ~* '^\s*((pn)?[-_ ]?iso[-_ ]?(9836:?)?)?(19)?97\s*$'
    then 'PN-ISO 9836:1997'
    when norm ~* '^\s*((pn)?[-_ ]?iso[-_ ]?(9836:?)?)?2015(-12)?\s*$' then 'PN-ISO 9836:2015'
    when norm ~* '^\s*(pn[-_ ]?(b[-_ ]?02365:?)?)?(19)?70(/b-02365)?\s*$' then 'PN-B-02365:1970'
    else _metraz_refuse('norm', 'PN-ISO 9836:1997, PN-ISO 9836:2015 or PN-B-02365:1970', quote_literal(norm))
end;

-- Addresses and the names of districts, as people write them.

create or replace function metraz._folded(written text) returns text
immutable parallel safe
return lower(translate(normalize(written), U&'ąćęłńóśźżĄĆĘŁŃÓŚŹŻ\00A0', 'acelnoszzacelnoszz '));

-- The same for any spelling of a name. Initials, titles and "ulica" go, and other kinds of street are abbreviated.
create or replace function metraz._phrase(name text) returns text
immutable parallel safe
return trim(regexp_replace(
    regexp_replace(
        regexp_replace(metraz._folded(name), '\m(al)ej[ae]\M|\m(pl)ac\M|\m(os)iedle\M', '\1\2\3', 'g'),
        '\m(?!al|pl|os)[a-z]{1,2}\.|-go\M|\m(ul|ulica|nr|im|gen|generala|ks|ksiedza|sw|swietego|swietej|dr|doktora|prof|profesora|marsz'
        '|marszalka|kard|kardynala|plk|pulkownika|mjr|majora|kpt|kapitana|bp|biskupa)\M', ' ', 'g'),
    '[^a-z0-9/]+', ' ', 'g'));

-- Numbers lose their leading zeros.
create or replace function metraz._district_phrase(name text) returns text
immutable parallel safe
return trim(regexp_replace(metraz._phrase(name), '\m0+(?=\d)|\m(obreb|obrebu|obrebie|obr|w|z|ew|ewid|ewidencyjnym?)\M ?', '', 'g'));

-- 33-35 is 33/35. source_addresses has an index on this expression.
create or replace function metraz._house_number(written text) returns text
immutable parallel safe
return lower(translate(written, '- ', '/'));

-- NULL if it starts with no digit.
create or replace function metraz._leading_number(written text) returns int
immutable parallel safe
return substring(written from '^\d{1,9}')::int;

create or replace function metraz._address(town text, street text, house_number text) returns text
immutable parallel safe
return nullif(trim(both ', ' from coalesce(town, '') || case when street is null then ' ' else ', ' end
                   || trim(coalesce(street, '') || ' ' || coalesce(house_number, ''))), '');

-- The same for any spelling of one street and number. A village with no streets stands for one. NULL with no number.
create or replace function metraz._address_key(town text, street text, house_number text) returns text
immutable parallel safe
return nullif(regexp_replace(metraz._phrase(coalesce(street, town)), '^(al|pl|os) ', ''), '')
       || ' ' || metraz._house_number(house_number);

-- The ways in which a street is named: whole, or by its patron's surname, as in "Kościuszki" or "Kościuszki Tadeusza".
create or replace function metraz._street_phrases(street text) returns table (phrase text, is_whole boolean)
immutable parallel safe rows 3
begin atomic
    with name as (
        select words, cardinality(words) as count, substring(words[1] from '^(al|pl|os)$') as kind
        from string_to_array(metraz._phrase(street), ' ') as words
    ), shortened (phrase, kind) as (
        -- "Polna Boczna" and "3 Maja" are not named after anyone.
        select array_to_string(words[start:], ' '), kind
        from name, generate_series(2, count) as start
        where length(array_to_string(words[start:], '')) > 3 and words[start - 1] !~ '^\d'
          and (start = 2 and kind is not null
               or words[start] !~ '^(boczna|dolna|gorna|mala|wielka|nowa|stara|polnocna|poludniowa|wschodnia|zachodnia)$')
        union
        select word, kind from name, unnest(words) as word where word ~ '[sc]kie(go|j)$'
        union
        select array_to_string(words[:count - 1], ' '), null from name where count > 2 and words[count] ~ '^[ivx]+$'
        union
        select array_to_string(words[count] || words[:count - 1], ' '), null from name
        where count > 1 and words[count] ~ '^[a-z]{4}' and words[1] !~ '^\d'
    )
    select array_to_string(words, ' '), true from name where count > 0
    union
    select each, false from shortened, unnest(array[phrase, kind || ' ' || phrase]) as each where each is not null;
end;

-- "gm. Piątnica", and the county, voivodeship and country, which no search needs.
create or replace function metraz._commune_in(folded text) returns text
immutable parallel safe
return metraz._phrase(substring(folded from '\m(?:gm\.|gm |gmina )([^,;\d]+)'));

create or replace function metraz._without_region(folded text) returns text
immutable parallel safe
return regexp_replace(folded, '\m((gm|pow|woj)[. ]|(gmina|powiat|wojewodztwo) )[^,;\d]+|,\s*(polska|poland)\s*$', ' ', 'g');

-- In lower case, with its house number as one word and its postcode as 18-400. Its region, flat and parcel go.
create or replace function metraz._tidied_address(query text) returns text
language plpgsql immutable parallel safe set search_path from current as $$
declare
    written text := metraz._without_region(metraz._folded(left(query, 300)));
begin
    written := regexp_replace(written, '(\d[a-z]?),?\s+dz(ialka|\.)[^a-z]*(nr[^a-z]*)?$', '\1');
    written := regexp_replace(written, '\m(\d\d)(\d{3})\M', '\1-\2');
    written := regexp_replace(written, '(\d ?[a-z]?)[\s,]*(m|lok|lokal|mieszk|mieszkanie)\.?\s*(nr\.?\s*)?\d+[a-z]?\M', '\1');
    written := regexp_replace(written, '\s*/\s*', '/', 'g');
    -- "Partyzantów 98-100" looks like a postcode, and is the house's number if it has no other.
    if regexp_replace(written, '\m\d\d-\d{3}\M', '', 'g') !~ '\d' then
        written := regexp_replace(written, '([a-z]\.? +9\d)-(1[01]\d)\M', '\1/\2');
    end if;
    -- The letters i, w and z are also words.
    written := regexp_replace(written, '(\d)[ /-]([a-z])(?=\.?\s*($|[,;/\d]))|(\d)[ /-]([a-hj-vxy])(?= )', '\1\2\3\4', 'g');
    return regexp_replace(written, '([a-z]{2}\.?)(\d)', '\1 \2', 'g');
end $$;

create or replace function metraz._postcode_in(tidied text) returns text
immutable parallel safe
return substring(tidied from '\m\d\d-\d{3}\M');

-- Each way to read an address: any of its numbers may be the house's, as in "3 Maja 12", and "5/12" may be flat 12.
create or replace function metraz._address_readings(query text)
returns table (phrase text, house_number text, drops_flat boolean)
language plpgsql immutable parallel safe rows 2 set search_path from current as $$
declare
    written constant text := metraz._tidied_address(query);
    postcode constant text := metraz._postcode_in(written);
    wording text;
    words text[];
begin
    -- What follows a postcode may be the town, or only its post office.
    foreach wording in array case when postcode is null then array[written]
                                  else array[replace(written, postcode, ' '), split_part(written, postcode, 1)] end loop
        words := regexp_split_to_array(wording, '[\s,;]+');
        for place in 1..least(cardinality(words), 20) loop
            continue when words[place] !~ '^\d';
            phrase := metraz._phrase(array_to_string(words[:place - 1] || words[place + 1:], ' '));
            house_number := replace(rtrim(words[place], '.'), '-', '/');
            drops_flat := false;
            return next;
            continue when house_number !~ '/';
            house_number := regexp_replace(house_number, '/[^/]*$', '');
            drops_flat := true;
            return next;
        end loop;
    end loop;
end $$;

-- Each way to read a district with parcels' numbers. is_marked tells that the query says so, with "dz." or "obręb".
create or replace function metraz._parcel_readings(query text)
returns table (phrase text, numbers text[], is_marked boolean)
language plpgsql immutable parallel safe rows 2 set search_path from current as $$
declare
    written constant text := regexp_replace(metraz._without_region(metraz._folded(left(query, 1000))), '\s*/\s*', '/', 'g');
    one constant text := '\m[1-9][\d/]*';
    mark constant text := '\m(?:dz|dzialk[aie]|parcels?)\M\.?(?:\s*(?:ew|ewid[a-z]*|nr|numer)\M\.?)*\s*';
    several constant text := one || '(?:\s*(?:[,;+]|\mi\M|\moraz\M)\s*(?:' || mark || ')?' || one || ')*';
    pattern text;
begin
    is_marked := written ~ mark or written ~ '\mobr(eb|ebu|ebie)?\M';
    foreach pattern in array case when written ~ (mark || one) then array[mark || several]
                                  else array[several || '[\s,.]*$', one || '[\s,.]*$', '^\s*' || several] end loop
        phrase := metraz._district_phrase(regexp_replace(regexp_replace(written, pattern, ' '), mark, ' '));
        numbers := array(select distinct matched[1]
                         from regexp_matches(substring(written from pattern), '\d[\d/]*', 'g') as matched);
        continue when numbers = '{}';
        return next;
    end loop;
end $$;

-- From 0 to 1: how many of one phrase's runs of three letters the other has.
create or replace function metraz._phrase_likeness(asked text, known text) returns float8
immutable parallel safe
return (select count(*) filter (where strpos(' ' || known || ' ', substr(' ' || asked || ' ', start, 3)) > 0)
        from generate_series(1, length(asked)) as start)::float8 / greatest(length(asked), length(known), 1);

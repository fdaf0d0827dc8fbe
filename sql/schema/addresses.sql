-- Addresses, as people write them.

create or replace function metraz._words(address text) returns text[]
immutable parallel safe
return array(
    select word
    from regexp_split_to_table(
        lower(translate(regexp_replace(address, '\d\d-\d{3}', ''), 'ąćęłńóśźżĄĆĘŁŃÓŚŹŻ', 'acelnoszzacelnoszz')), '[^a-z0-9/]+') as word
    where word not in ('', 'ul', 'ulica', 'al', 'aleja', 'pl', 'os', 'nr'));

create or replace function metraz._address(town text, street text, house_number text) returns text
immutable parallel safe
return nullif(trim(both ', ' from coalesce(town, '') || ', '
                   || trim(coalesce(street, '') || ' ' || coalesce(house_number, ''))), '');

-- The same for any spelling of one street and number. A village with no streets stands for one. NULL with no number.
create or replace function metraz._address_key(town text, street text, house_number text) returns text
immutable parallel safe
return nullif(array_to_string(metraz._words(coalesce(street, town)), ' '), '') || ' ' || lower(replace(house_number, ' ', ''));

-- An earlier form that superseded.sql had to keep calls today's, which has only gained arguments at the end.

do $$
declare
    earlier pg_proc;
begin
    for earlier in select * from pg_proc where pronamespace = 'metraz'::regnamespace and proname ~ '^_earlier_' loop
        execute format(
            'create or replace function metraz.%I(%s) returns %s stable parallel safe rows 12 '
            'begin atomic select * from metraz.%I(%s); end',
            earlier.proname, pg_get_function_arguments(earlier.oid), pg_get_function_result(earlier.oid),
            substr(earlier.proname, 10), (select string_agg('$' || n, ', ') from generate_series(1, earlier.pronargs) as n));
    end loop;
end $$;

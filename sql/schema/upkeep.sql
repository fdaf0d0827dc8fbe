-- Autovacuum cannot see a transaction's own rows, and a load's next statements need to be planned for them.
-- Only an owner may analyze, and the loader's role owns nothing.
create or replace function metraz._analyze_grown_tables() returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    grown regclass;
begin
    for grown in
        select oid from pg_class
        where relnamespace = 'metraz'::regnamespace and relkind = 'r'
          and pg_relation_size(oid) > 1.3 * relpages * current_setting('block_size')::int
    loop
        execute format('analyze %s', grown);
    end loop;
end $$;

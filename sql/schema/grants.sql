-- Given anew at each upgrade, so that they cover new tables and views.

grant usage on schema metraz to metraz_reader, metraz_loader;
grant select on all tables in schema metraz to metraz_reader, metraz_loader;
grant insert, update, delete on all tables in schema metraz to metraz_loader;
revoke insert, update, delete on metraz.installation, metraz.alembic_version from metraz_loader;
revoke execute on function metraz._analyze_grown_tables() from public;
grant execute on function metraz._analyze_grown_tables() to metraz_loader;

do $$
declare
    home regnamespace;
begin
    for home in select extnamespace from pg_extension where extname in ('postgis', 'metraz') loop
        execute format('grant usage on schema %s to metraz_reader, metraz_loader', home);
    end loop;
end $$;

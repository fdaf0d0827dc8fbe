-- Ours are named one by one, since a user may keep tables of their own in this schema.

grant usage on schema metraz to metraz_reader, metraz_loader;
revoke execute on function metraz._analyze_grown_tables() from public;
grant execute on function metraz._analyze_grown_tables() to metraz_loader;

do $$
declare
    name text;
begin
    foreach name in array '{installation, buildings, retired_buildings, transactions, house_sales, _comparable, _known_areas}'::text[] loop
        execute format('grant select on metraz.%I to metraz_reader, metraz_loader', name);
    end loop;
    foreach name in array '{
        datasets, sources, loads, loaded_files, rejected, source_footprints, source_models, source_transactions,
        source_properties, source_objects, corrections, excluded_sales, derived_buildings, derived_areas, derived_sales,
        height_models, price_models, price_residuals, fabric_types, fabric_buildings}'::text[]
    loop
        execute format('grant select on metraz.%I to metraz_reader', name);
        execute format('grant select, insert, update, delete on metraz.%I to metraz_loader', name);
    end loop;
    for name in select extnamespace::regnamespace from pg_extension where extname in ('postgis', 'metraz') loop
        execute format('grant usage on schema %s to metraz_reader, metraz_loader', name);
    end loop;
end $$;

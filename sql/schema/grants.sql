-- Ours are named one by one, since a user may keep tables of their own in this schema.

grant usage on schema metraz to metraz_reader, metraz_loader;
revoke execute on function metraz._analyze_grown_tables() from public;
grant execute on function metraz._analyze_grown_tables() to metraz_loader;
grant usage on sequence metraz.derived_sales_id_seq, metraz.source_transactions_id_seq, metraz.source_properties_id_seq
to metraz_loader;

do $$
declare
    name text;
begin
    foreach name in array '{
        installation, buildings, retired_buildings, transactions, own_transactions, house_sales, decisions, _comparable,
        _known_areas, _statements, _editions, _all_editions, _area_inputs, _market, addresses, streets, parcels, _addresses,
        _parcels, flat_sales, plot_sales, _sold_houses, _sales, _nearby_sale, _comparable_flat, _comparable_plot}'::text[]
    loop
        execute format('grant select on metraz.%I to metraz_reader, metraz_loader', name);
    end loop;
    foreach name in array '{
        datasets, sources, loads, loaded_files, rejected, removed, source_footprints, source_models, source_transactions,
        source_properties, source_objects, corrections, excluded_sales, derived_buildings, derived_areas, derived_sales,
        derived_transactions, height_models, price_models, fabric_types, fabric_buildings, county_totals, derived_by,
        outdated, source_addresses, source_streets, source_parcels, source_cadastral_buildings, derived_address_links,
        derived_phrases, derived_blocks, county_lessons, lod1_gaps}'::text[]
    loop
        execute format('grant select on metraz.%I to metraz_reader', name);
        execute format('grant select, insert, update, delete on metraz.%I to metraz_loader', name);
    end loop;
    -- Valuations name clients, so readers do not see them.
    grant select, insert, update, delete on metraz.saved_valuations to metraz_loader;
    grant select on metraz.valuations to metraz_loader;
    grant update on metraz._sold_houses to metraz_loader;
    for name in select extnamespace::regnamespace from pg_extension where extname in ('postgis', 'metraz') loop
        execute format('grant usage on schema %s to metraz_reader, metraz_loader', name);
    end loop;
end $$;

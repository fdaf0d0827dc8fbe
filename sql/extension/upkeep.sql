-- Versions, roles, and what must follow a change of model.

create or replace function _metraz_core(out version text, out digest text)
language plpython3u stable parallel safe as $$
from metraz_core import __version__, digest
return __version__, digest()
$$;

create or replace function metraz_version(out extension text, out python_code text, out remedy text)
language plpgsql stable set search_path from current as $$
begin
    extension := (select extversion from pg_extension where extname = 'metraz');
    begin
        python_code := (_metraz_core()).version;
    exception when external_routine_exception then
        python_code := null;
    end;
    remedy := case
        when python_code = extension then null
        when string_to_array(python_code, '.')::int[] > string_to_array(extension, '.')::int[]
        then 'Run `metraz db upgrade`, or ALTER EXTENSION metraz UPDATE if you use the extension alone.'
        else 'Run `metraz db install` on the server, and connect again.'
    end;
end $$;

comment on function metraz_version() is
'The versions of the extension and of the Python code that the server runs, which is NULL if the server cannot find '
'it. remedy is NULL if they agree, and otherwise says what to do.';

-- An index holds the answers of the model that it was built with, and would miss rows under a new one.
create or replace function _metraz_rebuild_indexes() returns void
language plpgsql parallel unsafe set search_path from current as $$
declare
    built record;
begin
    for built in
        with recursive calling (classid, objid) as (
            select classid, objid from pg_depend
            where deptype = 'e' and refobjid = (select oid from pg_extension where extname = 'metraz')
            union
            -- PostgreSQL does not track what a quoted body calls.
            select tableoid, oid from pg_proc where prosrc ~* '_usable_area|lod_corrected_height'
            union
            select d.classid, d.objid
            from calling as c join pg_depend as d on (d.refclassid, d.refobjid) = (c.classid, c.objid)
            where c.classid = 'pg_proc'::regclass
        )
        select true as is_index, oid::regclass::text as name from calling join pg_class on (tableoid, oid) = (classid, objid)
        where relkind = 'i' and relpersistence <> 't'
        union all
        select false, format('%s.%I', adrelid::regclass, attname)
        from calling join pg_attrdef as a on (a.tableoid, a.oid) = (classid, objid)
        join pg_attribute on (attrelid, attnum) = (adrelid, adnum) and attgenerated = 's'
    loop
        if built.is_index then
            begin
                execute 'reindex index ' || built.name;
            exception when others then
                raise warning 'the index % holds an earlier model''s estimates, and could not be rebuilt: %', built.name, sqlerrm
                    using hint = 'REINDEX it, or queries that use it may miss rows.';
            end;
        else
            -- Updating it here would run the table's triggers as a superuser.
            raise warning 'the generated column % holds an earlier model''s estimates', built.name
                using hint = 'To refresh it, update a column that it is computed from: SET geom = geom.';
        end if;
    end loop;
end $$;

-- A dump holds no roles. Made here, they are there before a restore reaches its grants.
do $$
declare
    role text;
begin
    foreach role in array array['metraz_reader', 'metraz_loader'] loop
        begin
            execute pg_catalog.format('create role %I nologin', role);
        exception when duplicate_object or unique_violation then
            null;
        end;
    end loop;
end $$;

-- Replacing a function cannot change its arguments, so earlier forms are put out of the way first.

do $$
declare
    earlier regprocedure;
begin
    for earlier in
        select oid from pg_proc
        where pronamespace = 'metraz'::regnamespace and (proname, pronargs) in (('comparables', 20), ('_earlier_comparables', 20))
    loop
        begin
            execute format('drop function %s', earlier);
        exception when dependent_objects_still_exist then
            -- A user's view calls it. Renamed, it still does, and forwarded.sql passes the call on.
            if earlier::text !~ '_earlier_' then
                execute format('alter function %s rename to _earlier_comparables', earlier);
            end if;
        end;
    end loop;
end $$;

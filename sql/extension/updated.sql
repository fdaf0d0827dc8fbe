-- Ends an update's script. Functions were replaced in place, so what users built on them stays.

-- This transaction has rewritten every function that the release defines. The extension's others are left over.
do $$
declare
    left_over text := (
        select string_agg(p.oid::regprocedure::text, ', ')
        from pg_proc as p join pg_depend as d on (d.classid, d.objid) = (p.tableoid, p.oid)
        where d.deptype = 'e' and d.refobjid = (select oid from pg_extension where extname = 'metraz')
          and not p.xmin = (select xmin from pg_proc where oid = '_metraz_core()'::regprocedure));
begin
    if left_over is not null then
        execute 'drop function ' || left_over;
    end if;
end $$;

select _metraz_rebuild_indexes();

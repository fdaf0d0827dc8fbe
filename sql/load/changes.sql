-- What loading or unloading one source leaves for remove.sql, choose.sql and retire.sql to settle.

-- Statements to delete.
create temp table withdrawn (entity text, id bigint) on commit drop;
-- Keys under which another statement may now be the one to believe.
create temp table contested (entity text, key text) on commit drop;
-- Counties whose BDOT10k buildings have changed, and whether their newest edition may have too.
create temp table edited_counties (county text, is_new_edition boolean) on commit drop;
-- How many features of land this change has retired.
create temp table retired_land (entity text, kind text, county text, retired bigint) on commit drop;

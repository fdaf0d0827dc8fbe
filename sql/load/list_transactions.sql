-- Transactions join the other candidates. Two of a user's files may each have a sale of one day at one place, and
-- mean two flats.

analyze read_transactions (row_no);

insert into candidates (entity, row_no, file_no, source_id, key, is_official, version, rank, county, srid, geom, digest)
select 'transaction', row_no, file_no, source_id,
       case when origin = 'table' then file_no || ' ' || source_id else lower(source_id) end, origin <> 'table',
       version, fidelity, county, srid, point, digest
from read_transactions;

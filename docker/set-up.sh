#!/bin/sh
# Sets up or upgrades the database as its superuser, and gives the role `appraiser` its password.
set -eu

metraz db upgrade
psql --quiet --set ON_ERROR_STOP=1 "$METRAZ_DATABASE_URL" <<'SQL'
\getenv password METRAZ_PASSWORD
select 'create role appraiser' where to_regrole('appraiser') is null \gexec
alter role appraiser login password :'password';
grant metraz_loader to appraiser;
create schema if not exists authorization appraiser;
SQL

#!/bin/sh
# Installs Metraż and its server on Debian, as root. PG_MAJOR names the PostgreSQL version, and $1 a wheel, if any.
# PYTHON is the Python for the commands. The server keeps Debian's own.
set -eu
export DEBIAN_FRONTEND=noninteractive

apt-get update -qq
apt-get install -y -qq --no-install-recommends ca-certificates python3 "postgresql-plpython3-$PG_MAJOR" \
    "postgresql-$PG_MAJOR-postgis-3" "postgresql-$PG_MAJOR-postgis-3-scripts"

"${PYTHON:-python3.14}" -m venv --clear /opt/metraz
/opt/metraz/bin/pip install --quiet --no-cache-dir "${1:-$(realpath "$(dirname "$0")/..")[fabric]}"
ln -sf /opt/metraz/bin/metraz /usr/local/bin/metraz
metraz db install --pg-config "/usr/lib/postgresql/$PG_MAJOR/bin/pg_config"

# The loading service runs under an account that owns nothing of the server's.
id loader >/dev/null 2>&1 || useradd --create-home loader

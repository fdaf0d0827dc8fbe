#!/bin/sh
# Loads each county in the comma-separated METRAZ_COUNTIES, then keeps them fresh.
set -u

# After a reboot, Docker starts the services in any order.
until pg_isready --quiet --dbname "$METRAZ_DATABASE_URL"; do sleep 2; done

echo "$METRAZ_COUNTIES" | tr ',;' '\n\n' | while read -r county; do
    # One that fails has said why, and must not hold up the rest.
    [ -z "$county" ] || metraz load -- "$county" </dev/null
done
exec metraz reload --every "$METRAZ_RELOAD_EVERY"

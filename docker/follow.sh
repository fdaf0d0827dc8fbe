#!/bin/sh
# Loads each county in the comma-separated METRAZ_COUNTIES, then keeps them fresh.
set -u

echo "$METRAZ_COUNTIES" | tr ',;' '\n\n' | while read -r county; do
    # One that fails has said why, and must not hold up the rest.
    [ -z "$county" ] || metraz load -- "$county" </dev/null
done
exec metraz reload --every "$METRAZ_RELOAD_EVERY"

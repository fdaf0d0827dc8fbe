#!/bin/sh
# ogr.sh KIND PROCESSES DATABASE ZIP MEMBER…: ogr2ogr with COPY for each member, then the SQL for KIND.
set -eu
here=$(dirname "$0") kind=$1 processes=$2 database=$3 source=$4
shift 4
folder=/vsizip/$source
case $kind in
    lod2)
        # GUGiK's solids are links to their faces. GDAL leaves them empty unless it can write beside the file.
        options="--config GML_SKIP_RESOLVE_ELEMS HUGE -dim XYZ -nlt GEOMETRY"
        folder=$(mktemp -d)
        trap 'rm -r "$folder"' EXIT
        python3 -m zipfile --extract "$source" "$folder" ;;
    lod1) options="-dim XYZ -nlt GEOMETRY" ;;
    rcn) options="--config GML_ATTRIBUTES_TO_OGR_FIELDS YES -nlt GEOMETRY -nlt CONVERT_TO_LINEAR" ;;
    *) options= ;;
esac
copy="ogr2ogr -f PostgreSQL -append -gt unlimited -unsetFieldWidth -unsetFid --config PG_USE_COPY YES"
copy="$copy -oo WRITE_GFS=NO -oo DOWNLOAD_SCHEMA=NO -lco SPATIAL_INDEX=NONE -lco GEOMETRY_NAME=geom $options"

# The first makes the tables.
$copy "PG:$database" "$folder/$1"
shift
for member; do echo "$folder/$member"; done | xargs -r -d '\n' -n 1 -P "$processes" $copy "PG:$database"
psql --quiet --set ON_ERROR_STOP=1 --file "$here/${kind%[12]}.sql" "$database"

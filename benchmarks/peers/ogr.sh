#!/bin/sh
# ogr.sh KIND DATABASE ZIP MEMBER…: ogr2ogr with COPY for each member, then the SQL for KIND.
set -eu
here=$(dirname "$0") kind=$1 database=$2 source=$3
shift 3
folder=/vsizip/$source
opening="-oo WRITE_GFS=NO -oo DOWNLOAD_SCHEMA=NO"

unzip_first() {
    folder=$(mktemp -d)
    trap 'rm -r "$folder"' EXIT
    python3 -m zipfile --extract "$source" "$folder"
}

case $kind in
    lod2)
        # GUGiK's solids are links to their faces. GDAL leaves them empty unless it can write beside the file.
        options="--config GML_SKIP_RESOLVE_ELEMS HUGE -dim XYZ -nlt GEOMETRY"
        unzip_first ;;
    prg) options="-nlt GEOMETRY" opening= ;;
    gpkg | egib)
        # SQLite seeks, which is slow inside an archive.
        options= opening=
        unzip_first ;;
    lod1) options="-dim XYZ -nlt GEOMETRY" ;;
    rcn) options="--config GML_ATTRIBUTES_TO_OGR_FIELDS YES -nlt GEOMETRY -nlt CONVERT_TO_LINEAR" ;;
    *) options= ;;
esac
copy="ogr2ogr -f PostgreSQL -append -gt unlimited -unsetFieldWidth -unsetFid --config PG_USE_COPY YES"
copy="$copy $opening -lco SPATIAL_INDEX=NONE -lco GEOMETRY_NAME=geom $options"

for member; do $copy "PG:$database" "$folder/$member"; done
psql --quiet --set ON_ERROR_STOP=1 --file "$here/${kind%[12]}.sql" "$database"

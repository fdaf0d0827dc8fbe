"""Compares LoD1 blocks without their faces, and leaves room to update areas in place."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for table in ("derived_sales", "derived_areas"):
        op.execute(f"alter table metraz.{table} set (fillfactor = 48)")
    op.execute(
        """update metraz.source_models
           set digest = md5(row(source_id, roof_code, storeys, height_m, surface_kinds, md5(geom::bytea))::text)::uuid
           where lod = 1 and surface_kinds !~ 'G'
             and (select count(distinct st_z(corner.geom)) from st_dumppoints(surfaces) as corner) = 2
             and (select count(distinct st_zmin(face.geom)) from st_dump(surfaces) as face
                  where st_zmin(face.geom) = st_zmax(face.geom)) = 2"""
    )

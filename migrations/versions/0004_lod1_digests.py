"""A LoD1 model is compared by its outline and height, since a plain block's faces are not stored."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.execute(
        """update metraz.source_models
           set digest = md5(row(source_id, roof_code, storeys, height_m, surface_kinds, md5(geom::bytea))::text)::uuid
           where lod = 1"""
    )

"""Types of urban fabric."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "fabric_types",
        sa.Column("fabric_type", sa.Text(), primary_key=True),
        sa.Column("branch", sa.Text()),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("colour", sa.Text(), nullable=False),
        sa.Column("buildings", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.Double()) for name in ("footprint_m2", "storeys", "covered_share", "attached_share")),
        sa.Column("made_on", sa.Date(), nullable=False),
        schema="metraz",
    )
    building = sa.ForeignKey("metraz.derived_buildings.id", ondelete="CASCADE")
    op.create_table(
        "fabric_buildings",
        sa.Column("building_id", sa.BigInteger(), building, primary_key=True),
        sa.Column("fabric_type", sa.Text(), nullable=False),
        schema="metraz",
    )
    op.add_column("derived_sales", sa.Column("fabric_type", sa.Text()), schema="metraz")

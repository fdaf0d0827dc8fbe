"""Smaller indexes, codes for what failed, stored counts, and a record of what each stage was derived by."""

from alembic import op

revision = "0006"
down_revision = "0005"

INDEXES = """
    drop index metraz.source_objects_houses_idx, metraz.source_objects_house_number_idx,
               metraz.derived_buildings_source_id_idx;
    create index source_objects_houses_idx on metraz.source_objects using gist (geom)
    where kind = 'building' and use = 'residential' and geom is not null;
    create index source_objects_house_number_idx on metraz.source_objects (lower(house_number))
    where house_number is not null;
    create index derived_buildings_source_id_idx on metraz.derived_buildings (lower(source_id))
    where key <> lower(source_id);
    create index derived_transactions_county_idx on metraz.derived_transactions (county);

    alter table metraz.source_objects drop constraint source_objects_property_id_fkey;
    alter table metraz.source_properties drop constraint source_properties_transaction_id_fkey,
                                         drop constraint source_properties_transaction_id_identity_key;
    create index source_properties_transaction_id_idx on metraz.source_properties (transaction_id);
"""
# The tables of one transaction may come from several sources, and meet by this identity, made of the figures alone.
FLAT_IDENTITIES = """
    update metraz.source_properties as p
    set identity = md5(record_send(row(p.kind, p.property_right, p.share, p.price, p.vat, p.land_area)))::uuid
    from metraz.source_transactions as t
    where t.id = p.transaction_id and t.origin = 'flat' and p.identity <> md5('rejected')::uuid
"""
CODES_AND_COUNTS = """
    alter table metraz.loads add error_code text;
    alter table metraz.rejected add code text;
    alter table metraz.datasets add features int not null default 0;
    update metraz.datasets as d
    set features = (select count(*) from metraz.source_footprints where dataset_id = d.id and retired_on is null)
                 + (select count(*) from metraz.source_models where dataset_id = d.id)
                 + (select count(*) from metraz.source_transactions where dataset_id = d.id);
    create table metraz.county_totals (
        county text primary key, buildings int not null, heights int not null, inferred int not null,
        estimates int not null, transactions int not null, house_sales int not null, priced int not null,
        estimated_sales int not null, latest_sale date);
    create table metraz.derived_by (stage text primary key, digest text not null);
    create table metraz.outdated (county text, stage text, primary key (county, stage));
"""


def upgrade() -> None:
    for statements in (INDEXES, FLAT_IDENTITIES, CODES_AND_COUNTS):
        op.execute(statements)

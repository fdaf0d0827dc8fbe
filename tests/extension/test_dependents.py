"""What users built on a view or function that an upgrade cannot replace in place."""

import pytest

from metraz.db import definitions
from metraz.server import upgrade

EARLIER = """
    create or replace view metraz.plots as select 1 as id, 700 as area_m2, text 'Łomża' as town;
    create or replace function metraz.plots_over(least_m2 int) returns setof metraz.plots
    begin atomic select * from metraz.plots where area_m2 > least_m2; end;
    create or replace function metraz._helper() returns int return 1;
"""
# The columns move and one changes its type, the function gains an argument, and the helper is gone.
LATER = """
    create or replace view metraz.plots as select text 'Ełk' as town, 900::bigint as area_m2, 2 as id;
    create or replace function metraz.plots_over(least_m2 int, most_m2 int default null) returns setof metraz.plots
    begin atomic select * from metraz.plots where area_m2 > least_m2; end;
"""
USERS_OBJECTS = """
    create view "My 100% plots" with (security_barrier) as select * from metraz.plots_over(500);
    create view metraz.on_top as select id, town from "My 100% plots" where id > 0 with local check option;
    create function towns() returns text security definer return (select min(town) from metraz.on_top);
    create materialized view snapshot with (fillfactor = 70) as select *, towns() from "My 100% plots";
    create materialized view unfilled as table snapshot with no data;
    create unique index snapshot_id on snapshot (id);
    alter table snapshot cluster on snapshot_id;
    create function ignore() returns trigger language plpgsql as 'begin return null; end';
    create trigger edit instead of insert on metraz.on_top for each row execute function ignore();
    create rule keep as on delete to metraz.on_top do instead nothing;
    alter view metraz.on_top alter town set default 'Pisz';
    comment on view metraz.on_top is 'Ann''s'; comment on column snapshot.id is 'key';
    comment on index snapshot_id is 'for refreshing'; comment on function towns is 'first';
    alter view metraz.on_top owner to ann; alter table snapshot owner to ann; alter function towns owner to ann;
    revoke execute on function towns from public;
    grant select on "My 100% plots" to ann with grant option; grant select (town) on snapshot to bob;
    set role ann; grant select on "My 100% plots" to bob; reset role;
    grant select (town) on metraz.plots to bob; revoke execute on function metraz.plots_over from public;
    grant execute on function metraz.plots_over to ann;
    alter default privileges grant select on tables to public;
"""
RELATIONS = """
    select relname, relkind, relowner, reloptions, relispopulated, obj_description(c.oid, 'pg_class'),
           array(select unnest(coalesce(relacl, acldefault('r', relowner)))::text order by 1) as acl,
           array(select concat(attname, attacl, col_description(c.oid, attnum), atthasdef) from pg_attribute
                 where attrelid = c.oid and attnum > 0 order by attnum) as columns,
           array(select pg_get_triggerdef(oid) from pg_trigger where tgrelid = c.oid) as triggers,
           array(select rulename from pg_rewrite where ev_class = c.oid order by 1) as rules,
           (select indisclustered from pg_index where indexrelid = c.oid)
    from pg_class as c where relname in ('My 100% plots', 'on_top', 'snapshot', 'unfilled', 'snapshot_id') order by 1
"""
FUNCTION = "select proowner, proacl, prosecdef, obj_description(oid) from pg_proc where proname = 'towns'"


@pytest.fixture(scope="module")
def roles(server):
    server.execute("create role ann; create role bob")
    yield
    server.execute("drop role ann, bob")


@pytest.fixture
def release(roles, metraz, monkeypatch):
    """Makes the program a release whose schema also has these definitions, and gives the command that upgrades."""
    script = definitions.script

    def become(more_sql):
        def with_more(folder, *topics):
            return script(folder, *topics) + (more_sql.encode() if folder == "schema" else b"")

        monkeypatch.setattr(definitions, "script", with_more)
        metraz.db.execute("update metraz.installation set fingerprint = 'earlier'")
        return "db", "upgrade"

    metraz.run(*become(EARLIER))
    return become


def test_dependents_are_made_again_with_all_that_they_had(metraz, release):
    metraz.db.execute(USERS_OBJECTS)
    before = metraz.rows(RELATIONS), metraz.rows(FUNCTION)
    metraz.run(*release(LATER))

    assert (metraz.rows(RELATIONS), metraz.rows(FUNCTION)) == before
    assert metraz.row('table "My 100% plots"') == {"id": 2, "area_m2": 900, "town": "Ełk"}
    assert metraz.row("table snapshot") == {"id": 1, "area_m2": 700, "town": "Łomża", "towns": "Łomża"}
    metraz.db.execute("grant select on metraz.plots to ann; refresh materialized view concurrently snapshot")
    assert metraz.row("table snapshot") == {"id": 2, "area_m2": 900, "town": "Ełk", "towns": "Ełk"}


def test_rights_on_our_own_objects_pass_to_their_successors(metraz, release):
    metraz.db.execute(USERS_OBJECTS + "; alter default privileges revoke select on tables from public")
    metraz.run(*release(LATER))
    may_read = "select has_column_privilege('bob', 'metraz.plots', %s, 'select')"
    may_call = "select has_function_privilege(%s, 'metraz.plots_over(int, int)', 'execute')"
    assert [metraz.value(may_read, column) for column in ("town", "id")] == [True, False]
    assert [metraz.value(may_call, role) for role in ("ann", "bob")] == [True, False]


def test_only_what_must_go_is_touched(metraz, release):
    metraz.db.execute("""
        create view metraz._mine as table metraz.house_sales;
        create materialized view metraz.kept as select count(*) from metraz.buildings;
        create function metraz._helper(mine text) returns int return metraz.srid()""")
    rows = """select (select array_agg(xmin::text order by oid) from pg_class where relname in ('_mine', 'kept')),
                     array_agg(xmin::text) as functions from pg_proc where proname = '_helper' and pronargs = 1"""
    before = metraz.row(rows)
    metraz.run(*release(""))
    assert metraz.row(rows) == before
    assert metraz.value("select num_nulls(to_regprocedure('metraz._helper()'), to_regclass('metraz.plots'))") == 2


def test_a_user_s_code_never_runs_as_the_superuser(metraz, release):
    metraz.db.execute("""
        create function only_ann(id int) returns int immutable language plpgsql
        as $$ begin assert current_user = 'ann'; return id; end $$;
        grant usage on schema metraz to ann; grant select on metraz.plots to ann; grant create on schema public to ann;
        set role ann;
        create materialized view snapshot as select only_ann(id) as id, only_ann(5) as folded from metraz.plots;
        create index on snapshot (only_ann(id));
        reset role""")
    metraz.run(*release(LATER))
    assert metraz.row("table snapshot") == {"id": 1, "folded": 5}


@pytest.mark.parametrize(
    ("built", "later", "named"),
    [
        ("create view mine as select metraz._helper()", LATER, "the view public.mine: function metraz._helper() does"),
        ("create table mine (plot metraz.plots)", LATER, "the table public.mine"),
        ("create table mine (n int check (n > metraz._helper()))", LATER, "mine_n_check on public.mine"),
        ("create view mine as select * from metraz.plots_over(1) as p (a, b)", LATER, "public.mine: it may take"),
        ("create materialized view mine as select p from metraz.plots as p", LATER, "rows of public.mine"),
        (
            "create materialized view mine as select town from metraz.plots",
            "create or replace view metraz.plots as select 'Ełk'::varchar(3) as town",
            "public.mine: its column town would become character varying(3)",
        ),
        (
            "create view metraz.mine as select id from metraz.plots",
            LATER + "create or replace view metraz.mine as select 5 as id",
            "needs the name of your view metraz.mine",
        ),
    ],
)
def test_what_cannot_be_kept_is_named_and_nothing_changes(metraz, release, built, later, named):
    metraz.db.execute(built)
    refusal = metraz.refusal(*release(later))
    assert named in refusal and "metraz db upgrade" in refusal
    assert metraz.value("select town from metraz.plots_over(1)") == "Łomża"
    assert metraz.value("select metraz.srid()") == 2180


def test_an_extension_function_of_another_signature_is_replaced_under_a_view_and_an_index(metraz):
    metraz.db.execute("""
        alter extension metraz drop function attic_usable_area; drop function attic_usable_area;
        create function attic_usable_area(float8, float8, float8, float8) returns float8 immutable return 1;
        alter extension metraz add function attic_usable_area;
        create table attics as select 8.0::float8 as width_m;
        create index by_area on attics (attic_usable_area(width_m, 10, 1, 40));
        create view areas as select attic_usable_area(width_m, 10, 1, 40) as area_m2 from attics;
        update pg_extension set extversion = '0.3.0' where extname = 'metraz'""")
    metraz.run("db", "upgrade")
    metraz.db.execute("set enable_seqscan = off")
    assert metraz.value("table areas") > 30
    assert metraz.value("select count(*) from attics where attic_usable_area(width_m, 10, 1, 40) > 30") == 1
    assert metraz.value("select to_regclass('by_area')") is not None


def test_updating_the_extension_alone_drops_what_it_no_longer_defines(metraz):
    metraz.db.execute("""
        create function _metraz_gone() returns int return 1; alter extension metraz add function _metraz_gone;
        update pg_extension set extversion = '0.3.0' where extname = 'metraz'""")
    metraz.db.execute("alter extension metraz update")
    assert metraz.value("select to_regproc('_metraz_gone')") is None


def test_only_a_user_s_view_can_block_a_migration(metraz, release, monkeypatch):
    def migrate(config, revision):
        config.attributes["connection"].exec_driver_sql("alter table metraz.derived_sales alter price type numeric")

    monkeypatch.setattr(upgrade.command, "upgrade", migrate)
    metraz.db.execute("create view on_table as select price from metraz.derived_sales")
    assert "view on_table depends on column" in metraz.refusal(*release(""))
    metraz.db.execute("drop view on_table; create view on_view as select price from metraz.house_sales")
    metraz.run(*release(""))
    assert metraz.rows("table on_view") == []

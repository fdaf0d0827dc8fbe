"""The command that opens the workbench."""

import sys

import click

from metraz.cli.common import DEMO_BUILDINGS, connect, database_name

LOOPBACK = "127.0.0.1"


def _make_demo_town_if_missing() -> None:
    from metraz.demo.show import has_town, load_town

    if not has_town():
        load_town(DEMO_BUILDINGS, seed=1, keep=None)


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option(
    "--host",
    type=click.Choice([LOOPBACK, "0.0.0.0"]),
    default=LOOPBACK,
    help="0.0.0.0 is for a container, and needs METRAZ_WORKBENCH_PASSWORD.",
)
def serve(port: int, no_browser: bool, host: str) -> None:
    """Open the workbench in a browser. Its address holds a secret, so keep it to yourself."""
    from metraz import settings
    from metraz.derive.steps import require_writer
    from metraz.web.serving import browser_opened, listening

    if host != LOOPBACK and not settings.workbench_password():
        raise click.UsageError(f"to listen on {host}, set METRAZ_WORKBENCH_PASSWORD")
    if database_name():
        _make_demo_town_if_missing()
    with connect(may_set_up=True) as db:
        require_writer(db)
    with listening(host, port, database_name()) as workbench:
        print(workbench.address, flush=True)
        print("The workbench is at that address. Ctrl+C stops it; your work is saved as you go.", file=sys.stderr)
        with browser_opened(None if no_browser else workbench.address):
            workbench.run()


COMMANDS = (serve,)

"""The command line. Commands import what they use when they run, so that `--help` is instant."""

import io
import os
import sys
from typing import Any

import click

from metraz import progress
from metraz.cli import database, fabric, heights, loading, market, models, properties, serving, valuations
from metraz.cli.listener import TerminalListener
from metraz_core import __version__

EXAMPLES = """\b
Examples:
  metraz demo
  metraz serve
  metraz load Łomża
  metraz load 2476_GML.zip 2476_gml.zip rcn.gml
  metraz estimate 206201_1.0003.1892_BUD
  metraz comparables "Łomża, Wierzbowa 21" --date 2025-11-30
  metraz value 206201_1.0003.1892_BUD --out report.html --out report.xlsx
  metraz value "Łódź, Piotrkowska 256A/46" --out flat.html
  metraz market Łódź --kind flat --out market.html
  metraz sql "SELECT count(*) FROM metraz.house_sales"
"""


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError, click.ClickException, click.exceptions.Exit:
            raise
        except Exception as error:
            from metraz.failures import USER_ERRORS, explain

            if not isinstance(error, USER_ERRORS):
                raise
            print(f"Error: {explain(error)}", file=sys.stderr)
            ctx.exit(1)


@click.group(cls=_Commands, epilog=EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="metraz")
@click.option("--demo", is_flag=True, help="Use the generated town that `metraz demo` made.")
@click.pass_context
def main(context: click.Context, demo: bool) -> None:
    """Usable area of Polish houses, and comparable sales, in PostGIS."""
    context.obj = demo
    progress.listen(TerminalListener())


@main.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script for tab completion. In ~/.bashrc: eval "$(metraz completion bash)"."""
    from click.shell_completion import shell_complete

    shell_complete(main, {}, "metraz", "_METRAZ_COMPLETE", f"{shell}_source")


def run() -> None:
    """The program, in UTF-8 even where the locale knows only ASCII, as under cron."""
    if sys.getfilesystemencoding() == "ascii":
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], {**os.environ, "PYTHONUTF8": "1"})
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    main(prog_name="metraz")


for module in (loading, properties, valuations, serving, market, database, fabric, heights, models):
    for command in module.COMMANDS:
        main.add_command(command)

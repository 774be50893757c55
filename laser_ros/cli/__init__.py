"""The `laser-ros` command. Heavy imports wait inside the commands, so that --help is instant."""

import sys
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import typer
from typer.core import TyperGroup

from laser_ros.cli import evaluating, plans, recordings
from laser_ros.cli.options import with_groups
from laser_ros.errors import LaserRosError
from laser_ros.threads import share_cores


def _typer(commands: Iterable[Callable[..., None]], **options: Any) -> typer.Typer:
    made = typer.Typer(add_completion=False, pretty_exceptions_enable=False, **options)
    for command in commands:
        made.command()(with_groups(command))
    return made


@cache
def _research() -> Any:
    from laser_ros.research.commands import benchmark, simulated, verifying

    return typer.main.get_group(
        _typer([*simulated.COMMANDS, *verifying.COMMANDS, *benchmark.COMMANDS])
    )


class _Commands(TyperGroup):
    """Imports the research commands only to list them or to run one, so a robot never does."""

    def list_commands(self, ctx: Any) -> list[str]:
        return [*super().list_commands(ctx), *_research().list_commands(ctx)]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        return super().get_command(ctx, cmd_name) or _research().get_command(ctx, cmd_name)


app = _typer(
    [*recordings.COMMANDS, *evaluating.COMMANDS, *plans.COMMANDS],
    cls=_Commands,
    help="Find a robot on its floor map.",
    no_args_is_help=True,
)


def main() -> None:
    """Run the command line. Bad input ends it with one line and exit code 1."""
    share_cores()
    try:
        app()
    except LaserRosError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
    except ModuleNotFoundError as error:
        typer.echo(
            f"Error: {error}. In the checkout, run: pip install '.[simulation,benchmark]'", err=True
        )
        sys.exit(1)

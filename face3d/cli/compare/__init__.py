"""`face3d compare`: landmarking methods, asymmetry, change, and a cohort's variation."""

from typing import Any

import typer
from typer.core import TyperGroup

from face3d.cli.compare.asymmetry import asymmetry
from face3d.cli.compare.change import change
from face3d.cli.compare.cohort import cohort
from face3d.cli.compare.methods import methods
from face3d.cli.compare.norms import norms
from face3d.core.errors import InputError

_TWO_PATHS = "face3d.two_paths"


class _MethodsUnlessNamed(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        unnamed = args and args[0] not in (*self.commands, *ctx.help_option_names)
        ctx.meta[_TWO_PATHS] = unnamed and len(args) == 2 and not any(arg.startswith("-") for arg in args)
        return super().parse_args(ctx, ["methods", *args] if unnamed else args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            if not ctx.meta[_TWO_PATHS]:
                raise
            raise InputError(f"{error} For two scans of one person, use face3d compare change.") from error


compare = typer.Typer(
    cls=_MethodsUnlessNamed,
    no_args_is_help=True,
    help="Compare landmarking methods, a face's two sides, two scans or a cohort.\n\n"
    "`face3d compare PATH...` means `face3d compare methods PATH...`.",
)
for _command in (methods, asymmetry, change, cohort, norms):
    compare.command()(_command)

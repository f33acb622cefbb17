"""The command line. A user's mistake gives one message and a non-zero exit."""

import re
import warnings
from typing import Any

import click

from .._base.errors import GrainstatWarning, InputError
from .._base.version import __version__
from .compare import compare, mcnemar
from .run import demo, run


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        said = set()

        def in_flags(message: Any) -> str:
            """Messages name Python's arguments, and here the remedy is the flag."""
            command = self.commands[ctx.invoked_subcommand or "run"]
            flags = {p.name: p.opts[0] for p in command.params if isinstance(p, click.Option)}

            def flag(found: re.Match[str]) -> str:
                name, value = found[1], (found[2] or "").strip("'[]")
                if name not in flags:
                    return found[0]
                return " ".join(f"{flags[name]} {v}".strip() for v in value.split(", "))

            return re.sub(r"\b([a-z_]+)=('[^']*'|\[[^]]*\]|\d[\d.]*\d)?", flag, str(message))

        def show(message: Any, *_: Any) -> None:
            if str(message) not in said:
                said.add(str(message))
                click.echo(f"Note: {in_flags(message)}", err=True)

        with warnings.catch_warnings():
            warnings.simplefilter("always", GrainstatWarning)
            warnings.showwarning = show  # type: ignore[assignment]
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise  # click ends quietly
            except (InputError, OSError) as fault:
                raise click.ClickException(in_flags(fault)) from None


@click.group(cls=_Commands, commands=[demo, run, compare, mcnemar])
@click.version_option(__version__)
def main() -> None:
    """Does this model really predict better than that one?"""

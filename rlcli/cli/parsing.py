"""Where the command line differs from Typer's own."""

from collections import Counter
from difflib import get_close_matches
from typing import Any

from typer.core import TyperCommand, TyperGroup, TyperOption


class Command(TyperCommand):
    def get_params(self, ctx: Any) -> Any:
        return _with_plain_flags(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Of an option that is given twice, Typer would drop the first value without a word."""
        self._point_to_set(ctx, args)
        _, _, typed = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)
        for option, count in Counter(typed).items():
            takes_one = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if count > 1 and takes_one and not ctx.resilient_parsing:
                ctx.fail(f"{option.opts[0]} is given {count} times, and takes one value.")
        return rest

    def _point_to_set(self, ctx: Any, args: list[str]) -> None:
        """An unknown option that is no slip of the pen is most likely a config key."""
        known = [name for parameter in self.get_params(ctx) for name in parameter.opts]
        if "--set" not in known or "--" in args or ctx.resilient_parsing:
            return
        for name in (word.partition("=")[0] for word in args if word.startswith("--")):
            if not get_close_matches(name, known, cutoff=0.75):
                ctx.fail(
                    f"No such option: {name}. Give any config key as --set KEY=VALUE, and an "
                    "option of the environment as --set env.KEY=VALUE."
                )


class Group(TyperGroup):
    def get_params(self, ctx: Any) -> Any:
        return _with_plain_flags(super().get_params(ctx))


def _with_plain_flags(parameters: list[Any]) -> list[Any]:
    """Help would show `--json <bool>`, as if it took a value."""
    for parameter in parameters:
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            parameter.metavar = ""
    return parameters

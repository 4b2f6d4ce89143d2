"""What every result can do in a notebook."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Shown:
    """The work is done in `rlcli.views.notebook`, which is imported only when it is wanted."""

    def plot(
        self,
        name: str | None = None,
        *,
        axes: str | Sequence[str] = (),
        fix: Mapping[str, object] | None = None,
    ) -> "Figure":
        """One of the report's figures, by default its first.

        `axes` names the variables of the state to draw along: up, across and over panels. `fix`
        holds others at a value, or in a range such as "2..5".
        """
        figure: Figure = _notebook().plot(self, name, axes, fix)
        return figure

    def to_frame(
        self,
        name: str | None = None,
        *,
        axes: str | Sequence[str] = (),
        fix: Mapping[str, object] | None = None,
    ) -> Any:
        """A pandas DataFrame of the result, or of the numbers in the figure with this name."""
        return _notebook().to_frame(self, name, axes, fix)

    def _repr_html_(self) -> str | None:
        return str(_notebook().as_html(self))


def _notebook() -> Any:
    """The one import that goes up the layers: results lie below the views that show them."""
    return import_module("rlcli.views.notebook.results")

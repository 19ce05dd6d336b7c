"""One search, with its tables and its pictures. The app's pages are built on this."""

from pathlib import Path
from typing import TYPE_CHECKING

from tubeulator.drawing.palette import model_colour
from tubeulator.errors import JourneyError
from tubeulator.library.diagrams import layout_for
from tubeulator.search.report import SearchReport

if TYPE_CHECKING:
    import plotly.graph_objects as go
    import pydeck


class Explanation(SearchReport):
    """Ranks and steps count from 1. The exact router takes no steps, so its tables of them are empty."""

    def map(
        self,
        rank: int = 1,
        *,
        lanes: int = 5,
        fastest: bool = False,
        layout: str = "geography",
    ) -> "pydeck.Deck":
        """The beam, to pan and zoom. Showing it needs the internet, from which pydeck loads; `save` does not.

        rank: The row of `table` that is picked out.
        lanes: How many rows are numbered on the map.
        fastest: Add the exact router's route.
        layout: "diagram", "magnified", or "geography". That is the default here alone: its coordinates are true, so
            a program can add pydeck layers of its own.
        """
        from tubeulator.drawing.maps.beams import beam_canvas, draw_report

        topology = self.automaton.topology
        canvas = beam_canvas(topology, self.journey, self.outcomes, layout=layout_for(topology, layout))
        draw_report(canvas, self, rank, lanes, fastest)
        return canvas.deck()

    def save(
        self,
        path: str | Path,
        other: "Explanation | None" = None,
        *,
        rank: int = 1,
        fastest: bool = False,
        layout: str = "diagram",
        dark: bool = False,
    ) -> None:
        """Write a file that stands alone: the player if `path` ends in .html, or the beam's map if in .svg.

        other: A search of the same journey, to go on the right.
        rank, fastest, layout: As for `map`. The player takes only the layout.
        dark: On a dark ground.
        """
        from tubeulator.drawing.export import Shown, save_searches

        if not isinstance(other, Explanation | None):
            raise JourneyError(f"The other side must be an explanation, not {other!r}.")
        self.row(rank)
        sides = [Shown(self, rank), Shown(other)] if other else [Shown(self, rank)]
        save_searches(path, sides, layout_for(self.automaton.topology, layout), dark, fastest)

    def tree(self, rank: int = 1, *, losers: int = 6, step: int | None = None) -> "go.Figure":
        """The beam as a tree, with the row of this `rank` picked out, and so many `losers`.

        With `step`, it is drawn as far as it had grown.
        """
        from tubeulator.drawing.charts.tree import beam_tree, no_tree

        if self.growth is None:
            return no_tree()
        index = self.row(rank)
        selected = self.outcomes[index].stations if self.outcomes else ()
        return beam_tree(self.growth, self.fates, self.outcomes, model_colour(self.model), selected, losers, step)

    def _repr_html_(self) -> str:
        from tubeulator.drawing.notebook import explanation_html

        walk = self.references[0].quicker_walk if self.references else None
        return explanation_html(
            self.model, self.automaton.topology, self.journey, self.outcomes, self.table(), self.retried, walk
        )

"""One search, with its tables and its pictures. The app's pages are built on this."""

from pathlib import Path
from typing import TYPE_CHECKING

from tubeulator.errors import JourneyError, require_count
from tubeulator.library.diagrams import layout_for
from tubeulator.search.report import SearchReport

if TYPE_CHECKING:
    import plotly.graph_objects as go
    import pydeck

NARROWEST_TREE = 200


class Explanation(SearchReport):
    """The record of one search, in tables and pictures. `Router.explain` returns it.

    Ranks and steps count from 1. The exact router takes no steps, so its tables of them are empty.
    """

    def map(
        self,
        rank: int = 1,
        *,
        lanes: int = 5,
        fastest: bool = False,
        layout: str = "geography",
    ) -> "pydeck.Deck":
        """An interactive map of the beam. Showing it needs the internet, from which pydeck loads; `save` does not.

        rank: The row of `table` to highlight.
        lanes: How many rows are numbered on the map.
        fastest: Add the exact router's route.
        layout: "diagram", "magnified", or "geography". Only this method defaults to "geography", whose coordinates are
        true, so that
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
        title: str | None = None,
        tree: bool = False,
    ) -> None:
        """Write a self-contained file: the player as .html, or the beam's map as .svg, .png or .pdf.

        other: A search of the same journey, to go on the right.
        rank, fastest, layout: As for `map`. The player takes only the layout.
        dark: Use a dark background.
        title: A title to replace the default, which names the model and the journey.
        tree: Draw the beam's `tree` in place of its map.
        """
        from tubeulator.drawing.export import Shown, save_searches

        if not isinstance(other, Explanation | None):
            raise JourneyError(f"The other side must be an explanation, not {other!r}.")
        self.row(rank)
        sides = [Shown(self, rank), Shown(other)] if other else [Shown(self, rank)]
        save_searches(path, sides, lambda: layout_for(self.automaton.topology, layout), dark, fastest, title, tree)

    def tree(self, rank: int = 1, *, losers: int = 6, step: int | None = None, width: int = 900) -> "go.Figure":
        """Draw the beam as a tree, with the row of this `rank` highlighted, and `losers` pruned hypotheses.

        With `step`, it is drawn as far as it had grown. Its text is laid out to fit a `width` in pixels, or any greater
        width.
        """
        from tubeulator.drawing.charts.tree import tree_chart
        from tubeulator.drawing.charts.tree_plan import plan_tree

        require_count(width, "width")
        return tree_chart(plan_tree(self, rank, losers, step, max(width, NARROWEST_TREE)))

    def _repr_html_(self) -> str:
        from tubeulator.drawing.notebook import explanation_html

        walk = self.references[0].quicker_walk if self.references else None
        return explanation_html(
            self.model,
            self.automaton.topology,
            self.journey,
            self.outcomes,
            self.table(),
            self.retried,
            self.routes.message,
            walk,
        )

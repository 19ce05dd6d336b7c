"""How full the trains of a beam's routes are, in the hour that the link names."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.maps.crowds import crowding_colours
from tubeulator.drawing.palette import Screen, is_light
from tubeulator.library.flows import Flows
from tubeulator.library.route_fullness import fullest_links
from tubeulator.models.config import PASSENGERS
from tubeulator.network.clock import When
from tubeulator.passengers.words import rounded
from tubeulator.routing.disruptions import Disruptions
from tubeulator.search.route import Route
from tubeulator.ui import flow_cache, hosting
from tubeulator.ui.demand_upload import demand_in_force
from tubeulator.ui.page import Page


class LegLoad(NamedTuple):
    """At the leg's fullest hop. A walk has no words."""

    word: str = ""
    figure: str = ""
    fullness: float = np.nan
    colour: str = ""


@dataclass(frozen=True)
class Crowds:
    """Everyone else goes as the passengers model has it, whichever model found the route."""

    flows: Flows
    screen: Screen

    @classmethod
    def at(cls, page: Page, when: When, disruptions: Disruptions) -> "Crowds":
        return cls(
            flow_cache.flows(page.router(PASSENGERS), demand_in_force(page), disruptions, when=when), page.screen
        )

    @property
    def are_known(self) -> bool:
        return not self.flows.are_shares

    def words(self) -> str:
        when = self.flows.when.words()
        if not self.are_known:
            remedy = hosting.if_writable("Upload one under Passengers.")
            return f"This network has no demand, so how full its trains are is not known.{remedy}"
        return f"Crowding is for the trains {when}, from the passengers model. Each leg is shown at its fullest point."

    def legs(self, route: Route) -> list[LegLoad]:
        fullness, colours = self.flows.tables.fullness, crowding_colours(self.screen)
        assert fullness
        columns = [fullness.over_range[name].to_numpy() for name in ("trains", "per_train", "fullness", "crowding")]

        def load(trains: float, per_train: float, share: float, crowding: str) -> LegLoad:
            if not np.isnan(share):
                return LegLoad(crowding, f"{share:.0%} full", share, colours[crowding])
            if np.isnan(per_train) and trains != 0:
                return LegLoad()
            return LegLoad(f"{rounded(per_train)} a train" if trains else "no trains", colour=self.screen.ink)

        return [load(*(column[link] for column in columns)) for link in fullest_links(fullness, route)]

    def badges(self, route: Route) -> list[str]:
        """HTML, for each leg."""
        return [
            f'<em style="background:{colour};color:{"#10141C" if is_light(colour) else "#FFFFFF"}">'
            f"{', '.join(filter(None, [word, figure]))}</em>"
            if word
            else ""
            for word, figure, _, colour in self.legs(route)
        ]

    def cells(self, route: Route | None) -> dict[str, str | float | None]:
        """For the beam's table."""
        legs = [leg for leg in self.legs(route) if leg.word] if route else []
        fullest = np.fmax.reduce([leg.fullness for leg in legs], initial=np.nan)
        return {"crowding": " › ".join(leg.word for leg in legs) or None, "fullness": float(fullest)}

    def tag(self, canvas: Canvas, route: Route) -> None:
        """Each points at its leg's fullest hop."""
        assert self.flows.tables.fullness
        links = self.flows.loads.links
        for link, load in zip(fullest_links(self.flows.tables.fullness, route), self.legs(route)):
            if load.word and self.are_known:
                sections = canvas.sections_along(links.ends[link].tolist(), line := links.line.item(link))
                canvas.tag(sections, f"{canvas.topology.line_names[line]}: {load.word}", load.colour, amid=True)

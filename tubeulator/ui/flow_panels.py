"""The lists beside the map of loads, and what a click on that map offers."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise, product

import numpy as np
import pandas as pd
import streamlit as st

from tubeulator.library.flow_files import HOURLY, TABLES
from tubeulator.library.flows import Flows
from tubeulator.library.router import Router
from tubeulator.models.checkpoints.catalogue import EXACT
from tubeulator.network.clock import WHOLE_WEEKDAY
from tubeulator.network.topology import Hop
from tubeulator.passengers.closures import CUT_OFF_MINUTES
from tubeulator.passengers.comparison import NOTICED_MINUTES
from tubeulator.passengers.demand import Demand, place_id, place_name
from tubeulator.passengers.impact_words import cost_words
from tubeulator.passengers.loads import Loads
from tubeulator.passengers.stretches import LISTED, is_emptier
from tubeulator.passengers.words import amount_words, minutes_unit, minutes_words, three_figures
from tubeulator.routing.disruptions import Kind, closure, suspension
from tubeulator.routing.journey import Journey
from tubeulator.routing.move_graph import Place
from tubeulator.routing.track import stopping_path
from tubeulator.text.markup import markdown_text
from tubeulator.text.wording import heading
from tubeulator.ui import cache, flow_cache, links, map_clicks, url
from tubeulator.ui.browser import open_in_explorer
from tubeulator.ui.disruption_controls import SECTION_DASH, adding
from tubeulator.ui.flow_hours import hour_words
from tubeulator.ui.page import Page
from tubeulator.ui.widgets import Column, choice_table, download

TABS = {HOURLY: "Trains", "hops": "Sections", "pairs": "Journeys", "stations": "Stations", "lines": "Lines"}
NOUNS = {"hops": "Section", "pairs": "Journey", "stations": "Station"}
# Its heading with no baseline and with one, and the column that ranks it in each case.
LEADING = {
    "hops": ("Busiest sections", "Sections that gain most", "passengers", "gain"),
    "pairs": ("Commonest journeys", "Journeys that lose most", "journeys", "lost"),
    "stations": ("Busiest interchanges", "Stations with more changes", "changes", "extra_changes"),
    "lines": ("Busiest lines", "Lines with more boardings", "boardings", "extra_boardings"),
}
RELIEVED = {
    "hops": "Sections that are most relieved",
    "pairs": "Journeys that gain most",
    "stations": "Stations with fewer changes",
    "lines": "Lines that are most relieved, in boardings",
}
FULLNESS = "Passengers as a share of the seats plus the standing room, at 4 people a square metre"
ROWS = 7
CLOSURES = 6
USERS = 6
RANKED_UNASKED = 60  # stations, up to which a ranking takes about a second


def table_panel(flows: Flows) -> None:
    """The head of one table, and the downloads."""
    names = list(TABS if flows.when.hours and not flows.are_shares else TABLES)
    name = asked if (asked := url.choice("table", list(TABS), names[0])) in names else names[0]
    st.segmented_control(
        "Table",
        names,
        format_func=TABS.__getitem__,
        required=True,
        label_visibility="collapsed",
        **url.bound("table", name),
    )
    leading_table(flows, name)
    if flows.comparison.networks_differ:
        leading_table(flows, name, relieved=True)
    with st.container(horizontal=True, gap="small"):
        download("This table (CSV)", partial(flows.csv, name), f"{name}.csv")
        download("All the tables (Excel)", flows.workbook, "flows.xlsx")


def leading_table(flows: Flows, name: str, relieved: bool = False) -> None:
    """The rows that are busiest or gain most or, if `relieved`, those at the other end of the table."""
    title, rows, columns = _train_rows(flows, relieved) if name == HOURLY else _leading_rows(flows, name, relieved)
    title += f", {hour_words(*flows.when.hours)}" if len(flows.when.hours) == 1 else ""
    st.subheader(title, anchor=False)
    key = f"{name}-relieved" if relieved else name
    if rows.empty:
        st.caption("There are none." if flows.has_baseline else "Nobody travels.")
    elif (row := choice_table(key, title, rows.to_dict("records"), columns, height=400)) is not None:
        st.session_state["clicked"] = rows["click"].iloc[row]


def _train_rows(flows: Flows, relieved: bool) -> tuple[str, pd.DataFrame, list[Column]]:
    """Where nothing fills, they are the fullest."""
    table = flows.fuller(ROWS, relieved=relieved)
    title = "Trains that are most relieved" if relieved else "Trains that fill most"
    if table.empty and not relieved:
        table, title = flows.fullest(ROWS), "The fullest trains"
    index, is_rated = flows.demand.topology.index, table["fullness"].notna().any()
    table = table.assign(
        name=table["from_name"] + " to " + table["to_name"],
        click=[{"section": [index[a], index[b]]} for a, b in zip(table["from"], table["to"])],
        hour=table["hours"].str[:5],
        **{key: table[key] * 100 for key in table.filter(like="fullness")},
    )
    columns = [Column("name", "Section"), Column("line", "Line")]
    columns += [Column("hour", "Hour")] if len(flows.when.hours) > 1 else []
    if not is_rated:
        columns += [Column("usual_per_train", "Before", 0)] if "usual_per_train" in table else []
        return title, table, [*columns, Column("per_train", "On each train", 0)]
    columns += [Column("usual_fullness", "Before", 0, suffix="%")] if "usual_fullness" in table else []
    return title, table, [*columns, Column("fullness", "Full", 0, FULLNESS, suffix="%")]


def _leading_rows(flows: Flows, name: str, relieved: bool) -> tuple[str, pd.DataFrame, list[Column]]:
    """Each row's `click` is what a click on the map would report."""
    index, amount = flows.demand.topology.index, "Share" if flows.are_shares else ""
    usual, changed, figure, gain = LEADING[name]
    table = flows.tables.named(flows.stretches(ROWS, relieved=relieved)) if name == "hops" else getattr(flows, name)
    sign = -1 if relieved else 1
    added = "added" + gain.removeprefix("gain").removeprefix("extra")
    if relieved and name == "lines":
        table = table[is_emptier(table[gain], table.get(added, 0)) & ~table.index.isin(flows.comparison.cut_lines)]
    if name == "pairs" and flows.has_baseline:
        table = table.assign(lost=table["journeys"] * table["extra_minutes"])
        table = table[sign * table["extra_minutes"] > NOTICED_MINUTES]
    elif flows.has_baseline:
        own = table.iloc[: len(index) if name == "stations" else None]  # the baseline's own cannot be clicked
        table = own[sign * own[gain] > LISTED * flows.demand.total]
    table = table.loc[(sign * table[gain if flows.has_baseline else figure]).nlargest(ROWS).index]
    if name in ("hops", "pairs"):
        joint, ends = SECTION_DASH if name == "hops" else " to ", list(zip(table["from"], table["to"]))
        clicks = [{"section": [index[a], index[b]]} if name == "hops" else {"pair": (a, b)} for a, b in ends]
        table = table.assign(name=table["from_name"] + joint + table["to_name"], click=clicks)
    else:
        table = table.assign(click=[{"station": index[id_]} if name == "stations" else {} for id_ in table["id"]])
    columns = [Column(key, label) for key, label in (("name", NOUNS.get(name, "")), ("line", "Line")) if key in table]
    figures = {figure: amount or heading(figure)}
    if flows.has_baseline and name != "pairs":
        figures = {gain: ("Change" if relieved else "Gain") + (" in share" if amount else "")}
        figures |= {added: "New journeys"} if added in table and table[added].any() else {}
        figures[figure] = "Now"
    for key, label in figures.items():
        table[key] = table[key] * 100 if flows.are_shares else table[key].map(three_figures)
        columns.append(
            Column(key, label, 3 if amount and name == "pairs" else 2 if amount else 0, suffix=amount and "%")
        )
    if name == "pairs":
        minutes = "extra_minutes" if flows.has_baseline else "minutes"
        is_generalised = flows.has_baseline and flows.is_perceived
        label = f"Extra {minutes_unit(is_generalised)}" if flows.has_baseline else "Minutes"
        columns.append(Column(minutes, label, 1, minutes_words(is_generalised), signed=flows.has_baseline))
    return RELIEVED[name] if relieved else changed if flows.has_baseline else usual, table, columns


def closure_list(page: Page, router: Router, demand: Demand, flows: Flows) -> None:
    """Each is ranked alone, so a click puts it in place of any other disruptions but those of the baseline."""
    st.subheader("Closures that would cost most", anchor=False)
    ranked = flow_cache.known_closures(router, demand)
    if ranked is None:
        offer = st.empty()
        if page.topology.size > RANKED_UNASKED and not offer.button("Rank the closures"):
            return
        offer.empty()
        ranked = flow_cache.closures(router, demand)
    kept = flows.comparison.usual.disruptions
    with st.container(gap=None, key="closures"):
        for rank, row in enumerate(ranked.head(CLOSURES).to_dict("records"), 1):
            ends = [page.topology.index[row[end]] for end in ("from", "to")]
            line = row.get("suspended")
            name = markdown_text(SECTION_DASH.join(map(page.topology.name, ends)) + (f" ({line} only)" if line else ""))
            label = f"**{rank}\\. {name}** {markdown_text(cost_words(demand, row, router.policy is not None))}"
            topology = page.topology
            shut = suspension(topology, topology.line_names.index(line), *ends) if line else closure(topology, *ends)
            changes = adding(page, kept, shut)
            st.button(label, f"closure-{rank}", type="tertiary", on_click=url.write, args=(changes, url.SELECTION))
    routes = "fastest routes" if router.policy is None else "modelled route choice"
    applies = "add it to the baseline" if kept else "apply it"
    assumed = f"A journey cut off counts as {CUT_OFF_MINUTES} minutes."
    minutes = minutes_words(router.policy is not None)
    day = "on the usual day" if flows.when == WHOLE_WEEKDAY else "over the whole of a usual weekday"
    st.caption(f"Each closure is tried alone {day}, with {routes}. Click one to {applies}. {minutes} {assumed}")


def offer_click(page: Page, flows: Flows, model: str, chart: Callable[[Hop], None]) -> None:
    """`chart` draws what else there is to say of a stretch."""
    if link := st.session_state.pop("journey-to-open", None):
        open_in_explorer(link)
    click = map_clicks.take_click()
    if "station" in click:
        actions = map_clicks.station_disruptions(page, flows.disruptions, click["station"])
        map_clicks.offer(page.topology.name(click["station"]), [actions])
    elif "pair" in click:
        open_pair(page, model, flows.loads, *click["pair"])
    elif "section" in click:
        stretch = click["section"][0], click["section"][1]
        title = SECTION_DASH.join(map(page.topology.name, stretch))
        actions_by_line = map_clicks.section_actions(page, flows.disruptions, *stretch)
        loads, users = flows.loads_using(stretch, USERS)
        whose = "Who uses it" if loads is flows.loads else "Who usually uses it"

        def more() -> None:
            above = st.container(key="chart-notices")
            _users(page, model, loads, stretch, users, whose)
            with above:  # last, since it needs the whole day
                chart(stretch)

        map_clicks.offer(title, actions_by_line, more)


def open_pair(page: Page, model: str, loads: Loads, start: str, end: str) -> None:
    places = {place_id(page.topology, place): place for place in loads.demand.places}
    open_in_explorer(_link(page, model, loads, (), places[start], places[end]))


def _users(page: Page, model: str, loads: Loads, stretch: Hop, users: pd.DataFrame, title: str) -> None:
    st.subheader(title, anchor=False)
    st.caption(
        "Nobody uses it."
        if users.empty
        else "These journeys put most passengers on it. Click one to open it on Explore."
    )
    places = {place_id(page.topology, place): place for place in loads.demand.places}
    with st.container(gap=None, key="users"):
        for number, (start, end, passengers, share) in enumerate(users.itertuples(index=False)):
            journey = " to ".join(place_name(page.topology, places[each]) for each in (start, end))
            amount = f"{amount_words(loads.demand, passengers, 'passengers')}; {share:.0%} are modelled to go this way"
            if st.button(f"**{markdown_text(journey)}** {markdown_text(amount)}", f"user-{number}", type="tertiary"):
                st.session_state["journey-to-open"] = _link(page, model, loads, stretch, places[start], places[end])
                st.rerun()


def _link(
    page: Page, model: str, loads: Loads, stretch: tuple[int, ...], origin: Place, end: Place
) -> dict[str, list[str]]:
    """To Explore, with a route selected that runs over the stretch. Of a place's stations, it takes the quickest."""
    topology = page.topology
    barred = {each.stations[0] for each in loads.disruptions if each.kind in (Kind.SHUT, Kind.AVOID)}
    options = []
    for pair in (pair for pair in product(origin, end) if barred.isdisjoint(pair)):
        routes = cache.routes(page.router(model), Journey(*pair, disruptions=loads.disruptions))
        for rank, route in enumerate(routes, 1):
            legs = route.itinerary.legs
            paths = (stopping_path(topology, leg.line, hop) for leg in legs for hop in pairwise(leg.stations))
            misses = not any(set(stretch) <= set(path) for path in paths)
            options.append((misses, rank, route.minutes, pair))
    *_, pair = best = min(options, default=(True, 1, np.inf, (origin[0], end[0])))
    link = {"from": [topology.name(pair[0])], "to": [topology.name(pair[1])], "left_route": [str(best[1])]}
    sides = {"left": [model], "right": ["passengers" if model == EXACT else EXACT]}
    return link | sides | links.disruption_parameters(topology, loads.disruptions)

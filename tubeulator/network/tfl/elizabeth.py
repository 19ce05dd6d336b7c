"""Changes to and from the Elizabeth line, which is newer than TfL's published figures. All are our own estimates.

Like those figures, they cover the whole change: the way between platforms, and a wait.
"""

from tubeulator.network.schema import Change, Station

ELIZABETH = "elizabeth"
# Where it is not the usual 4 minutes. Its platforms in the centre are deep, and 240 m long.
_MINUTES = {
    "Bond Street": 6.0,
    "Canary Wharf": 10.0,  # along the street
    "Farringdon": 6.0,
    "Heathrow Terminal 4": 6.0,
    "Heathrow Terminals 2 & 3": 8.0,
    "Liverpool Street": 8.0,
    "Paddington": 8.0,
    "Tottenham Court Road": 5.0,
    "Whitechapel": 5.0,
}
_SHORTER = {("Liverpool Street", "central"): 7.0, ("Paddington", "bakerloo"): 6.0}
# The walk between Moorgate and Liverpool Street runs along its platforms, so only the wait is left.
_PLATFORM_ENDS = ("Liverpool Street", "Moorgate")
_WAIT_MINUTES = 1.0


def elizabeth_changes(stations: list[Station], lines_at: dict[str, set[str]]) -> list[Change]:
    ids = {station.name: station.id for station in stations}

    def change(name: str, first: str, second: str, minutes: float, after_walk: bool = False) -> Change:
        return Change(
            station=ids[name], from_line=first, to_line=second, minutes=minutes, after_walk=after_walk, estimated=True
        )

    changes = []
    for name, usual in _MINUTES.items():
        for line in sorted(lines_at[ids[name]] - {ELIZABETH}):
            minutes = _SHORTER.get((name, line), usual)
            changes += [change(name, ELIZABETH, line, minutes), change(name, line, ELIZABETH, minutes)]
    liverpool_street, moorgate = _PLATFORM_ENDS
    for line in sorted(lines_at[ids[moorgate]]):
        changes.append(change(liverpool_street, line, ELIZABETH, _WAIT_MINUTES, after_walk=True))
        changes.append(change(moorgate, ELIZABETH, line, _WAIT_MINUTES, after_walk=True))
    return changes

// What lies under a pixel of a map. Hovering, clicking, touching and the keyboard all ask here.

const SLACK = 1.5; // pixels round anything that is drawn
const REACH = { mouse: 7, touch: 14 }; // pixels from a station's centre, within which a near miss finds it

function distanceTo(points, [x, y]) {
  let least = Math.hypot(points[0][0] - x, points[0][1] - y);
  for (let i = 1; i < points.length; i++) {
    const [[ax, ay], [bx, by]] = [points[i - 1], points[i]];
    const along = Math.min(Math.max(((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2 || 1), 0), 1);
    least = Math.min(least, Math.hypot(ax + along * (bx - ax) - x, ay + along * (by - ay) - y));
  }
  return least;
}

// A find is a row with its layer. It holds for one drawing of one scene.
class Picker {
  constructor(scene, painter) {
    const finds = scene.layers.flatMap((layer) => (layer.kind === "names" ? [] : layer.rows.map((row) => ({ layer, row })))).reverse();
    const [ofStations, others] = [true, false].map((wanted) => finds.filter(({ row }) => "station" in row === wanted));
    this.painter = painter;
    this.marks = ofStations.filter(({ layer }) => layer.kind !== "badges");
    this.badges = finds.filter(({ layer, row }) => layer.kind === "badges" && (layer.pickable || "station" in row));
    this.others = others.filter(({ layer }) => layer.pickable && layer.kind !== "badges");
    // Each station's uppermost dot that was drawn for this map has the most to say of it.
    const dots = this.marks.filter(({ layer }) => layer.kind === "dots" && layer.pickable);
    this.stations = new Map(dots.sort((a, b) => !!a.layer.unseen - !!b.layer.unseen).reverse().map((each) => [each.row.station, each]));
  }

  // A station comes first, then words, and then whatever is uppermost. A finger is wide, so its near misses count sooner.
  pick(pixel, isTouch = false) {
    const distance = (at) => distanceTo([at], pixel);
    const within = (reach) => this.cheapest((at) => (distance(at) <= reach ? distance(at) : Infinity));
    const marks = this.marks.filter((each) => this.covers(each, pixel));
    const station = this.cheapest(distance, marks.map(({ row }) => this.stations.get(row.station)));
    if (station && (marks.some(({ layer }) => !layer.unseen) || distance(this.place(station)) <= SLACK)) return station;
    // A short section lies all within its stations' unseen targets, so it keeps its middle.
    const other = this.others.find((each) => this.covers(each, pixel));
    const isMiddle = station && other?.row.at && distance(this.place(other)) < distance(this.place(station));
    return this.words(pixel) ?? (isTouch ? within(REACH.touch) : null) ?? (isMiddle ? other : station) ?? other ?? within(REACH.mouse);
  }

  // The station whose pixel costs least, unless all cost infinitely much.
  cheapest(cost, among = this.stations.values()) {
    let [least, best] = [Infinity, null];
    for (const each of among) {
      const own = cost(this.place(each), each.row.station);
      if (own < least) [least, best] = [own, each];
    }
    return best;
  }

  place(find) {
    return (find.pixel ??= this.painter.view.place(find.row.at));
  }

  words(pixel) {
    const name = () => this.painter.words.find(({ box }) => overlap(box, [...pixel, ...pixel]));
    const found = this.badges.find((each) => this.covers(each, pixel)) ?? name();
    return this.stations.get(found?.row?.station) ?? (found?.layer.pickable ? found : null);
  }

  covers(find, pixel) {
    const [{ painter }, { layer, row }] = [this, find];
    const unit = painter.unit(layer);
    if (layer.kind === "paths") return distanceTo((find.points ??= painter.points(row, row.width * unit)), pixel) <= (row.width * unit) / 2 + SLACK;
    const at = this.place(find);
    // Slack round a station would leave no room for short sections.
    if (layer.kind === "dots") return distanceTo([at], pixel) <= row.radius * unit + ("station" in row ? 0 : SLACK);
    return painter.holds(at) && overlap(painter.box(at, row.offset, row.text, layer.size, layer.padding), [...pixel, ...pixel]);
  }
}

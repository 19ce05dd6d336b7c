// The day's map at any moment: a band on the left of each way, as wide as its passengers.

const SHADES = 6; // between one hour's colour and the next's
const FADING = 0.4; // the share of a step that this takes
const ARROWED = 4.5; // pixels: a wider band shows its direction
const NEAR = 6; // pixels beyond the widest band, within which the pointer finds it

const channels = (colour) => [1, 3, 5].map((i) => parseInt(colour.slice(i, i + 2), 16));

// Through every hour's figure, with no corner at any of them.
function between(values, time) {
  const step = Math.floor(time);
  const [a, b, c, d] = [-1, 0, 1, 2].map((offset) => values[Math.min(Math.max(step + offset, 0), values.length - 1)]);
  const t = time - step;
  return Math.max(0, b + (t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))) / 2);
}

class DayMap extends Stage {
  constructor(canvas, day, links, camera, moved) {
    super(canvas, day.scene, camera, moved);
    this.day = day;
    this.ways = day.ways.map(([section, side, gap, numbers]) => {
      const curve = day.scene.curves[section] ?? section.map((station) => day.scene.points[station]);
      return { gap, curve: side < 0 ? curve : curve.toReversed(), links: numbers.map((number) => links.get(number)) };
    });
  }

  // A band's edge is its track, moved so many times `left`.
  framed(view) {
    this.unit = unitPixels(this.day.bands.unit, view.em);
    for (const way of this.ways) {
      const points = (way.points = way.curve.map(view.place));
      way.left = beside(points, -1).map(([x, y], i) => [x - points[i][0], y - points[i][1]]);
      const half = firstPart(points, 0.5);
      const [from, to] = half.slice(-2);
      const length = Math.hypot(to[0] - from[0], to[1] - from[1]) || 1;
      Object.assign(way, { middle: to, heading: [(to[0] - from[0]) / length, (to[1] - from[1]) / length] });
      way.isLong = Math.hypot(points[0][0] - points.at(-1)[0], points[0][1] - points.at(-1)[1]) > 16;
    }
  }

  // The links of the nearest track, on the side of it that the pixel lies.
  pick([x, y]) {
    const distance = ({ points, heading }) => distanceTo(points, [x - heading[1], y + heading[0]]);
    const nearest = this.ways.reduce((best, way) => (distance(way) < best[0] ? [distance(way), way] : best), [NEAR + this.unit, null]);
    return nearest[1]?.links ?? [];
  }

  draw(time, chosen, pointed) {
    const { painter, day, unit } = this;
    if (!painter) return;
    const { pen } = painter;
    const [step, later] = [Math.floor(time), Math.ceil(time)];
    const shade = Math.round(SHADES * Math.min(Math.max((time - step - 0.5) / FADING + 0.5, 0), 1)) / SHADES;
    const [fills, arrows, outline] = [new Map(), new Path2D(), new Path2D()];
    const { ink, paper } = this.scene.colours;
    let label, ring;
    for (const { points, left, gap, links, middle, heading, isLong } of this.ways) {
      let inner = gap * unit;
      for (const link of links) {
        const width = unit * (day.bands.least * Math.min(1, between(link.trains, time)) + between(link.passengers, time) / (day.bands.full || 1));
        const key = `${link.colour(step)} ${link.colour(later)}`;
        if (!fills.has(key)) fills.set(key, { path: new Path2D(), rank: link.crowding[step] + link.crowding[later] });
        for (const path of [fills.get(key).path, ...(link === pointed ? [outline] : [])]) {
          const corner = (i, by) => [points[i][0] + left[i][0] * by, points[i][1] + left[i][1] * by];
          path.moveTo(...corner(0, inner));
          for (let i = 0; i < points.length; i++) path.lineTo(...corner(i, inner + width));
          for (let i = points.length - 1; i >= 0; i--) path.lineTo(...corner(i, inner));
        }
        const [[east, south], out, size] = [heading, inner + width / 2, Math.min(width / 4, 3)];
        const [x, y] = [middle[0] + south * out, middle[1] - east * out];
        if (width > ARROWED && isLong) {
          arrows.moveTo(x + size * (south - east / 2), y - size * (east + south / 2));
          arrows.lineTo(x + (size * east) / 2, y + (size * south) / 2);
          arrows.lineTo(x - size * (south + east / 2), y + size * (east - south / 2));
        }
        if (link === chosen) ring ??= middle;
        if (link === pointed) label ??= { at: middle, gap: unit + 14, text: `${link.lineName} to ${day.stations[link.ends[1]]} · ${link.brief(Math.round(time))}`, back: ink, ink: paper };
        inner += width;
      }
    }
    this.drawUnder();
    for (const [key, { path }] of [...fills].sort((a, b) => a[1].rank - b[1].rank)) {
      const [from, to] = key.split(" ").map(channels);
      pen.fillStyle = paint(from.map((value, i) => value + (to[i] - value) * shade));
      pen.fill(path);
    }
    Object.assign(pen, { strokeStyle: paper, lineWidth: 1.1, lineCap: "round" }).stroke(arrows);
    Object.assign(pen, { strokeStyle: ink, lineWidth: 1.5 }).stroke(outline);
    if (ring) painter.dot(ring, Math.min(unit, 13) + 3, "transparent", ink, 1.8);
    this.drawOver(label);
  }
}

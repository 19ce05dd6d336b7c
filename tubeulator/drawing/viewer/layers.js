// A scene's layers on a canvas. maps/scene.py says what their rows hold.

const paint = ([red, green, blue, alpha = 255]) => `rgba(${red},${green},${blue},${alpha / 255})`;
const unitPixels = (unit, em) => (unit ? Math.min(Math.max(unit[0] * em, unit[1]), unit[2]) : 1);
// A line moved so many pixels to its right, with mitred corners.
const beside = (points, by) =>
  points.map((point, i) => {
    const normals = [[points[i - 1], point], [point, points[i + 1]]].flatMap(([a, b]) => {
      const length = a && b && Math.hypot(b[0] - a[0], b[1] - a[1]);
      return length ? [[(a[1] - b[1]) / length, (b[0] - a[0]) / length]] : [];
    });
    const [x, y] = [0, 1].map((axis) => normals.reduce((sum, normal) => sum + normal[axis], 0) / (normals.length || 1));
    const stretch = by / Math.max(x * x + y * y, 0.25);
    return [point[0] + x * stretch, point[1] + y * stretch];
  });
const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];

class Painter {
  // `view` has the size in pixels, the pixels to an em, and `place`, which turns a row's places into pixels.
  constructor(canvas, view, style) {
    [canvas.width, canvas.height] = [view.width * devicePixelRatio, view.height * devicePixelRatio];
    Object.assign(this, { view, style, pen: canvas.getContext("2d"), badges: [], words: [] });
    Object.assign(this.pen, { lineJoin: "round", textBaseline: "middle" }).scale(devicePixelRatio, devicePixelRatio);
  }

  layer(layer) {
    const { pen, view, style } = this;
    const unit = this.unit(layer);
    for (const row of layer.rows) {
      if (layer.kind === "areas") {
        pen.fillStyle = paint(row.fill);
        pen.beginPath();
        row.outline.forEach((point) => pen.lineTo(...view.place(point)));
        pen.fill();
      } else if (layer.kind === "paths") {
        const width = row.width * unit;
        const dashes = layer.dashed ? style.dashes.map((each) => (each * width) / 2) : [];
        this.stroke(this.points(row, width), paint(row.colour), width, dashes, 1, layer.lanes);
      } else if (layer.kind === "dots") {
        this.dot(view.place(row.at), row.radius * unit, paint(row.fill), paint(row.edge), layer.unit ? style.edges[1] * unit : style.edges[0]);
      } else if (layer.kind === "badges") {
        const at = view.place(row.at);
        const box = this.box(at, row.offset, row.text, layer.size, layer.padding);
        if (!this.holds(at)) continue;
        if (row.leader) this.leader(layer, row, box, layer.ink);
        this.badges.push(this.badge(box, row.text, layer.size, paint(row.back), paint(row.ink)));
      }
    }
  }

  // Pixels to the layer's unit. One that does not zoom keeps the size that it had when the map opened.
  unit(layer) {
    return unitPixels(layer.unit, layer.unit?.[3] ? this.view.em : (this.view.openingEm ?? this.view.em));
  }

  points(row, width) {
    const points = row.path.map(this.view.place);
    return row.offset ? beside(points, row.offset * width) : points;
  }

  // The names that there is room for at this zoom, each with its box.
  setNames(layer) {
    const pitch = this.style.lineHeight * layer.size;
    this.pen.font = `${layer.size}px ${this.style.font}`;
    for (const row of layer.rows.filter((each) => each.least <= this.view.em + 0.02 && !(each.most <= this.view.em + 0.02))) {
      const lines = row.text.split("\n");
      const [x, y] = this.view.place(row.at).map((value, i) => value + row.offset[i]);
      const [width, height] = [Math.max(...lines.map((line) => this.pen.measureText(line).width)), pitch * lines.length];
      const [left, top] = [x + (width * (row.side[0] - 1)) / 2, y - (height * (row.side[1] + 1)) / 2];
      const box = [left, top, left + width, top + height];
      if (this.holds(box.slice(0, 2)) && this.holds(box.slice(2))) this.words.push({ lines, x, box, pitch, layer, row });
    }
  }

  name({ lines, x, box, pitch, layer, row }) {
    const [font, ink] = [`${layer.size}px ${this.style.font}`, row.ink ?? layer.ink];
    if (row.leader || row.slack < this.view.em) this.leader(layer, row, box, ink);
    if (row.backed) this.plate(box, paint(layer.back), 3);
    Object.assign(this.pen, { font, fillStyle: paint(ink), textAlign: ["right", "center", "left"][row.side[0] + 1] });
    lines.forEach((line, i) => this.pen.fillText(line, x, box[1] + pitch * (i + 0.55)));
  }

  // To a name's anchor, or to the nearest part of a badge. It starts clear of a station's middle.
  leader(layer, row, box, ink) {
    const [start, [width, gap]] = [this.view.place(row.leader ?? row.tether), layer.leader];
    const end = this.view.place(row.at).map((value, i) => Math.min(Math.max(value, box[i]), box[i + 2]));
    const share = "station" in row ? gap / Math.max(Math.hypot(end[0] - start[0], end[1] - start[1]), gap) : 0;
    this.stroke([start.map((value, i) => value + share * (end[i] - value)), end], paint(ink), width);
  }

  plate(box, fillStyle, radius) {
    const pen = Object.assign(this.pen, { fillStyle });
    pen.beginPath();
    pen.roundRect(box[0], box[1], box[2] - box[0], box[3] - box[1], radius);
    pen.fill();
  }

  holds([x, y]) {
    return x >= 0 && y >= 0 && x <= this.view.width && y <= this.view.height;
  }

  // A badge's left, top, right and bottom, moved inside the map if need be.
  box(at, offset, text, size, padding) {
    this.pen.font = `600 ${size}px ${this.style.font}`;
    const half = [this.pen.measureText(text).width / 2 + padding[0], size / 2 + padding[1]];
    const room = [this.view.width, this.view.height];
    const [x, y] = half.map((each, i) => Math.min(Math.max(at[i] + offset[i], each + 2), room[i] - each - 2));
    return [x - half[0], y - half[1], x + half[0], y + half[1]];
  }

  badge(box, text, size, back, ink) {
    this.plate(box, back, 4);
    const pen = Object.assign(this.pen, { font: `600 ${size}px ${this.style.font}`, textAlign: "center", fillStyle: ink });
    pen.fillText(text, (box[0] + box[2]) / 2, (box[1] + box[3]) / 2 + 0.5);
    return box;
  }

  stroke(points, strokeStyle, lineWidth, dashes = [], globalAlpha = 1, square = false) {
    const pen = Object.assign(this.pen, { strokeStyle, lineWidth, globalAlpha, lineCap: square || dashes.length ? "butt" : "round" });
    pen.setLineDash(dashes);
    pen.beginPath();
    points.forEach((point) => pen.lineTo(...point));
    pen.stroke();
    pen.setLineDash([]);
    pen.globalAlpha = 1;
  }

  dot(point, radius, fillStyle, strokeStyle, lineWidth = 1.5) {
    const pen = Object.assign(this.pen, { fillStyle, strokeStyle, lineWidth });
    pen.beginPath();
    pen.arc(...point, radius, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }

  cross([x, y], colour) {
    for (const side of [-3.5, 3.5]) this.stroke([[x - 3.5, y - side], [x + 3.5, y + side]], colour, 1.8);
  }
}

// The app's map: a scene on a canvas, to pan, zoom and click, by pointer or by keyboard.

const WORLD = 512;
const CLOSER = [-2.5, 6]; // how many doublings the user may zoom out and in
const DRAGGED = 5; // pixels, beyond which a press is no click
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const REPORTED = ["station", "section", "ranks", "rank"];

const toWorld = ([lon, lat]) => [((lon + 180) / 360) * WORLD, (1 - Math.asinh(Math.tan((lat * Math.PI) / 180)) / Math.PI) * (WORLD / 2)];
const toDegrees = ([x, y]) => [(x / WORLD) * 360 - 180, (Math.atan(Math.sinh(Math.PI * (1 - (2 * y) / WORLD))) * 180) / Math.PI];

function distanceTo(points, [x, y]) {
  let least = Math.hypot(points[0][0] - x, points[0][1] - y);
  for (let i = 1; i < points.length; i++) {
    const [[ax, ay], [bx, by]] = [points[i - 1], points[i]];
    const along = Math.min(Math.max(((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2 || 1), 0), 1);
    least = Math.min(least, Math.hypot(ax + along * (bx - ax) - x, ay + along * (by - ay) - y));
  }
  return least;
}

class Viewer {
  constructor(parent) {
    this.root = Object.assign(document.createElement("div"), { className: "map", tabIndex: 0, role: "application" });
    this.root.innerHTML = `<canvas></canvas><canvas></canvas><p class="tip" role="status" hidden></p>
      <div class="zoom"><button tabindex="-1" aria-label="Zoom in">+</button><button tabindex="-1" aria-label="Zoom out">−</button></div>`;
    parent.append(this.root);
    [this.canvas, this.overlay] = this.root.querySelectorAll("canvas");
    this.tip = this.root.querySelector(".tip");
    this.pointers = new Map();
    this.root.querySelectorAll("button").forEach((button, i) => (button.onclick = () => this.zoom(i ? -0.6 : 0.6)));
    this.listen();
    new ResizeObserver(() => this.scene && this.root.clientWidth !== this.painter?.view.width && this.redraw()).observe(this.root);
  }

  // The user's view stays as long as the scene is framed as before.
  show(scene, report) {
    const framing = JSON.stringify(scene.frame);
    Object.assign(this, { scene, report });
    if (framing !== this.framing) Object.assign(this, { framing, centre: scene.frame.centre, closer: 0, cursor: null });
    this.root.style.height = `${scene.frame.height}px`;
    this.root.ariaLabel = `${scene.label}. Arrow keys move between stations, Enter chooses one, and + and − zoom.`;
    this.redraw();
  }

  redraw() {
    this.pending ??= requestAnimationFrame(() => {
      this.pending = null;
      this.draw();
    });
  }

  draw() {
    const { scene, centre } = this;
    const [width, height, scale] = [this.root.clientWidth, this.root.clientHeight, 2 ** (scene.frame.zoom + this.closer)];
    if (!width) return;
    const place = (degrees) => {
      const [x, y] = (degrees.world ??= toWorld(degrees));
      return [width / 2 + (x - centre[0]) * scale, height / 2 + (y - centre[1]) * scale];
    };
    const view = { width, height, scale, place, em: scene.frame.em * 2 ** this.closer, openingEm: scene.frame.em };
    const painter = (this.painter = new Painter(this.canvas, view, scene.style));
    for (const layer of scene.layers.filter((each) => !each.unseen)) {
      if (layer.kind !== "names") painter.layer(layer);
      else painter.setNames(layer), painter.words.forEach((word) => painter.name(word));
    }
    this.root.dataset.drawn = (+this.root.dataset.drawn || 0) + 1;
    this.highlight(this.cursor);
  }

  // The uppermost row under a pixel, with its layer.
  pick(pixel, slack = 1.5) {
    const { painter } = this;
    for (const layer of this.scene.layers.toReversed()) {
      const unit = painter.unit(layer);
      const row = layer.pickable && layer.rows.findLast((each) => {
        if (layer.kind === "paths") return distanceTo(painter.points(each, each.width * unit), pixel) <= (each.width * unit) / 2 + slack;
        const at = painter.view.place(each.at);
        if (layer.kind === "dots") return distanceTo([at], pixel) <= each.radius * unit + slack;
        return overlap(painter.box(at, each.offset, each.text, layer.size, layer.padding), [...pixel, ...pixel]);
      });
      if (row) return { layer, row, pixel };
    }
    return null;
  }

  // A finger is wide, so the nearest station within its reach comes first.
  pickFor(event) {
    const pixel = [event.offsetX, event.offsetY];
    const near = event.pointerType === "touch" && this.nearestStation((at) => distanceTo([at], pixel));
    return near && distanceTo([near.pixel], pixel) < 14 ? near : this.pick(pixel);
  }

  nearestStation(cost) {
    const layer = this.scene.layers.find((each) => each.name === "stations");
    const costed = (layer?.rows ?? []).map((row) => ({ layer, row, pixel: this.painter.view.place(row.at) })).map((each) => [cost(each.pixel), each]);
    return costed.reduce((best, each) => (each[0] < best[0] ? each : best), [Infinity, null])[1];
  }

  highlight(found) {
    const marker = new Painter(this.overlay, this.painter.view, this.scene.style);
    this.tip.hidden = !found?.row.tip;
    this.root.style.cursor = found && this.scene.clickable ? "pointer" : this.scene.anywhere ? "crosshair" : "grab";
    if (!found) return;
    const { layer, row } = found;
    const [unit, ink] = [marker.unit(layer), this.scene.ink];
    if (row.path) marker.stroke(marker.points(row, row.width * unit), ink, row.width * unit, [], 0.3);
    else if (layer.kind === "dots") marker.dot(marker.view.place(row.at), row.radius * unit + 2, `${ink}33`, ink, 2);
    this.tip.textContent = row.tip ?? "";
    const pixel = found === this.cursor ? marker.view.place(row.at) : found.pixel;
    const corner = (axis, size, room) => Math.max(0, pixel[axis] + (pixel[axis] + 14 + size > room ? -size - 10 : 14));
    this.tip.style.translate = `${corner(0, this.tip.offsetWidth, marker.view.width)}px ${corner(1, this.tip.offsetHeight, marker.view.height)}px`;
  }

  click(found, pixel) {
    const { width, height, scale } = this.painter.view;
    const at = toDegrees([this.centre[0] + (pixel[0] - width / 2) / scale, this.centre[1] + (pixel[1] - height / 2) / scale]);
    const what = Object.fromEntries(REPORTED.filter((key) => found && key in found.row).map((key) => [key, found.row[key]]));
    if (this.scene.clickable && (Object.keys(what).length || this.scene.anywhere)) this.report({ ...what, at });
  }

  pan([x, y]) {
    const scale = 2 ** (this.scene.frame.zoom + this.closer);
    this.centre = [this.centre[0] - x / scale, this.centre[1] - y / scale];
    this.redraw();
  }

  // About a pixel, which stays where it is.
  zoom(by, pixel) {
    const { width, height } = this.painter.view;
    const away = pixel ? [pixel[0] - width / 2, pixel[1] - height / 2] : [0, 0];
    this.pan(away.map((each) => -each));
    this.closer = Math.min(Math.max(this.closer + by, CLOSER[0]), CLOSER[1]);
    this.pan(away);
  }

  // To the nearest station that lies that way, or at first to the one nearest the middle.
  step([east, south]) {
    const { width, height, place } = this.painter.view;
    const from = this.cursor ? place(this.cursor.row.at) : [width / 2, height / 2];
    const cost = ([x, y]) => {
      const [ahead, aside] = [(x - from[0]) * east + (y - from[1]) * south, Math.abs((x - from[0]) * south - (y - from[1]) * east)];
      return !this.cursor ? Math.hypot(ahead, aside) : ahead > 0.5 && aside <= 2 * ahead ? ahead + 2 * aside : Infinity;
    };
    this.cursor = this.nearestStation(cost) ?? this.cursor;
    if (!this.cursor) return;
    const [x, y] = place(this.cursor.row.at);
    this.pan([Math.min(Math.max(x, 40), width - 40) - x, Math.min(Math.max(y, 40), height - 40) - y]);
  }

  listen() {
    const { overlay, pointers, root } = this;
    overlay.onwheel = (event) => {
      event.preventDefault();
      this.zoom(-event.deltaY / 300, [event.offsetX, event.offsetY]);
    };
    overlay.onpointerdown = (event) => {
      overlay.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
      Object.assign(this, { moved: pointers.size > 1 ? Infinity : 0, cursor: null });
    };
    overlay.onpointermove = (event) => {
      const [before, now] = [pointers.get(event.pointerId), [event.offsetX, event.offsetY]];
      if (!before) return this.painter && this.highlight(this.pick(now));
      const other = [...pointers.values()].find((each) => each !== before);
      pointers.set(event.pointerId, now);
      this.moved += distanceTo([before], now);
      if (other) this.zoom(Math.log2(distanceTo([other], now) / (distanceTo([other], before) || 1)), other);
      else if (this.moved > DRAGGED) this.pan([now[0] - before[0], now[1] - before[1]]);
    };
    overlay.onpointerup = (event) => {
      if (pointers.delete(event.pointerId) && this.moved <= DRAGGED) this.click(this.pickFor(event), [event.offsetX, event.offsetY]);
    };
    overlay.onpointercancel = (event) => pointers.delete(event.pointerId);
    overlay.onpointerleave = root.onblur = () => this.painter && this.highlight(null);
    root.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in ARROWS) this.step(ARROWS[event.key]);
      else if (event.key === "Enter" && this.cursor) this.click(this.cursor, this.painter.view.place(this.cursor.row.at));
      else if ("+=-".includes(event.key)) this.zoom(event.key === "-" ? -0.6 : 0.6);
      else if (event.key === "0") Object.assign(this, { centre: this.scene.frame.centre, closer: 0 }).redraw();
      else return;
      event.preventDefault();
    };
  }
}

// The rows that a network's maps share come once, with this script. Each map then names them by their digests.
export default function ({ data }) {
  const shared = (window.tubeulatorMaps ??= { rows: {}, waiting: new Map() });
  Object.assign(shared.rows, JSON.parse(new TextDecoder().decode(data)));
  shared.show = () => {
    for (const [parent, { scene, report }] of shared.waiting) {
      if (scene.layers.some((layer) => layer.shared && !shared.rows[layer.shared])) continue;
      for (const layer of scene.layers) layer.rows ??= shared.rows[layer.shared];
      (parent.viewer ??= new Viewer(parent)).show(scene, report);
      shared.waiting.delete(parent);
    }
  };
  shared.show();
}

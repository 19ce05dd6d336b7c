// The app's map: a scene on a canvas, to pan, zoom and click, by pointer or by keyboard.

const WORLD = 512;
const CLOSER = [-2.5, 6]; // how many doublings the user may zoom out and in
const DRAGGED = 5; // pixels, beyond which a press is no click
const ZOOM_STEP = 0.6;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const REPORTED = ["station", "section", "ranks", "rank"];

const toWorld = ([lon, lat]) => [((lon + 180) / 360) * WORLD, (1 - Math.asinh(Math.tan((lat * Math.PI) / 180)) / Math.PI) * (WORLD / 2)];
const toDegrees = ([x, y]) => [(x / WORLD) * 360 - 180, (Math.atan(Math.sinh(Math.PI * (1 - (2 * y) / WORLD))) * 180) / Math.PI];

class Viewer {
  constructor(parent) {
    this.root = Object.assign(document.createElement("div"), { className: "map", tabIndex: 0, role: "application" });
    this.root.innerHTML = `<canvas></canvas><canvas></canvas><p class="tip" role="status" hidden></p>
      <div class="zoom">
        <button tabindex="-1" aria-label="Zoom in" title="Zoom in (+). The wheel zooms with Ctrl, or once you have clicked the map.">+</button>
        <button tabindex="-1" aria-label="Zoom out" title="Zoom out (−)">−</button>
        <button tabindex="-1" aria-label="Reset the view" title="Reset the view (0)"><svg viewBox="0 0 14 14"><path d="M1 5V1h4M9 1h4v4M13 9v4H9M5 13H1V9"/></svg></button>
      </div>`;
    parent.append(this.root);
    [this.canvas, this.overlay] = this.root.querySelectorAll("canvas");
    this.tip = this.root.querySelector(".tip");
    this.streets = new Streets(this.root, () => this.redraw());
    this.pointers = new Map();
    this.pendingStops = [];
    const actions = [() => this.zoom(ZOOM_STEP), () => this.zoom(-ZOOM_STEP), () => this.reset()];
    this.root.querySelectorAll("button").forEach((button, i) => (button.onclick = actions[i]));
    this.listen();
    new ResizeObserver(() => this.scene && this.root.clientWidth !== this.painter?.view.width && this.redraw()).observe(this.root);
  }

  // The user's view stays as long as the scene is framed as before. `report` gives a promise of the page's answer.
  show(scene, report) {
    const framing = JSON.stringify(scene.frame);
    Object.assign(this, { scene, report });
    if (framing !== this.framing) Object.assign(this, { framing, centre: scene.frame.centre, closer: 0, cursor: null });
    this.streets.show(scene.streets);
    this.root.style.height = `${scene.frame.height}px`;
    this.root.ariaLabel = `${scene.label}. Arrow keys or a first letter move between stations, Enter chooses one, + and − zoom, and 0 resets the view.`;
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
    const hasStreets = this.streets.draw(view, centre.map((each) => each / WORLD), WORLD * scale); // which have their own river
    for (const layer of scene.layers.filter((each) => !each.unseen && !(hasStreets && each.kind === "areas"))) {
      if (layer.kind !== "names") painter.layer(layer);
      else painter.setNames(layer), painter.words.forEach((word) => painter.name(word));
    }
    this.picker = new Picker(scene, painter);
    this.root.dataset.drawn = (+this.root.dataset.drawn || 0) + 1;
    this.highlight();
  }

  // The keyboard's station, which outlasts the scene.
  get chosen() {
    return this.picker.stations.get(this.cursor);
  }

  // What is under the pointer if that is over the map, or else the keyboard's station.
  highlight() {
    if (!this.picker) return;
    const { scene, pointer, tip, root } = this;
    const found = pointer ? this.picker.pick(pointer) : root.matches(":focus") ? this.chosen : null;
    const marker = new Painter(this.overlay, this.painter.view, scene.style);
    this.drawPendingStops(marker);
    const [isGround, acts] = [scene.drawing && found?.row.station === undefined, scene.clickable && REPORTED.some((key) => key in (found?.row ?? {}))];
    root.style.cursor = isGround ? "crosshair" : acts ? "pointer" : "grab";
    tip.hidden = !found?.row.tip;
    if (!found) return;
    const { layer, row } = found;
    const [unit, ink] = [marker.unit(layer), scene.ink];
    if (row.path) marker.stroke(marker.points(row, row.width * unit), ink, row.width * unit, [], 0.3);
    else if (layer.kind === "dots") marker.dot(marker.view.place(row.at), Math.max(row.radius * unit, 3) + 2, `${ink}33`, ink, 2);
    tip.textContent = `${row.tip ?? ""}${isGround ? "\nA click here makes a new station" : ""}`;
    const pixel = pointer ?? marker.view.place(row.at);
    const corner = (axis, size, room) => Math.max(0, pixel[axis] + (pixel[axis] + 14 + size > room ? -size - 10 : 14));
    tip.style.translate = `${corner(0, tip.offsetWidth, marker.view.width)}px ${corner(1, tip.offsetHeight, marker.view.height)}px`;
  }

  // Those that were clicked, and that the page has not drawn yet.
  drawPendingStops(marker) {
    const { drawing, ink, paper } = this.scene;
    const stops = this.pendingStops.map(({ at }) => marker.view.place(at));
    if (!stops.length) return;
    marker.stroke([...(drawing.from ? [marker.view.place(drawing.from)] : []), ...stops], ink, 2.5, [6, 4]);
    stops.forEach((stop) => marker.dot(stop, 5, paper, ink, 2.5));
  }

  async click(found, pixel) {
    const { width, height, scale } = this.painter.view;
    const ground = toDegrees([this.centre[0] + (pixel[0] - width / 2) / scale, this.centre[1] + (pixel[1] - height / 2) / scale]);
    const what = Object.fromEntries(REPORTED.filter((key) => found && key in found.row).map((key) => [key, found.row[key]]));
    if (!this.scene.clickable || !(Object.keys(what).length || this.scene.drawing)) return;
    const click = { ...what, at: "station" in what ? found.row.at : ground };
    if (this.scene.drawing) this.pendingStops.push(click), this.highlight();
    await this.report(click);
    this.pendingStops = this.pendingStops.filter((each) => each !== click);
    this.highlight();
  }

  reset() {
    Object.assign(this, { centre: this.scene.frame.centre, closer: 0 }).redraw();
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
    const [{ width, height }, { chosen, picker }] = [this.painter.view, this];
    const from = chosen ? picker.place(chosen) : [width / 2, height / 2];
    const cost = ([x, y], station) => {
      const [ahead, aside] = [(x - from[0]) * east + (y - from[1]) * south, Math.abs((x - from[0]) * south - (y - from[1]) * east)];
      // Stations on one spot come in the order of their numbers.
      if (chosen && Math.hypot(ahead, aside) <= 0.1) return (station - this.cursor) * (east + south) > 0 ? Math.abs(station - this.cursor) / 1e6 : Infinity;
      return !chosen ? Math.hypot(ahead, aside) : ahead > 0 && aside <= 2 * ahead ? ahead + 2 * aside : Infinity;
    };
    this.moveTo(picker.cheapest(cost) ?? chosen);
  }

  // To the next station whose name begins with a letter, as in a list.
  skipTo(letter) {
    const named = [...this.picker.stations.values()].filter(({ row }) => row.tip.toLowerCase().startsWith(letter.toLowerCase()));
    named.sort((a, b) => a.row.tip.localeCompare(b.row.tip));
    this.moveTo(named[(named.indexOf(this.chosen) + 1) % named.length]);
  }

  moveTo(next) {
    if (!next) return;
    const { width, height } = this.painter.view;
    Object.assign(this, { cursor: next.row.station, pointer: null });
    const [x, y] = this.picker.place(next);
    this.pan([Math.min(Math.max(x, 40), width - 40) - x, Math.min(Math.max(y, 40), height - 40) - y]);
  }

  listen() {
    const { overlay, pointers, root } = this;
    overlay.onwheel = (event) => {
      if (!event.ctrlKey && !root.matches(":focus-within")) return; // the page scrolls, until the map is chosen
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
      this.pointer = before ? null : now;
      if (!before) return this.highlight();
      const other = [...pointers.values()].find((each) => each !== before);
      pointers.set(event.pointerId, now);
      this.moved += distanceTo([before], now);
      if (other) this.zoom(Math.log2(distanceTo([other], now) / (distanceTo([other], before) || 1)), other);
      else if (this.moved > DRAGGED) this.pan([now[0] - before[0], now[1] - before[1]]);
    };
    overlay.onpointerup = (event) => {
      const pixel = [event.offsetX, event.offsetY];
      if (!pointers.delete(event.pointerId) || this.moved > DRAGGED || event.button || !this.picker) return;
      this.click(this.picker.pick(pixel, event.pointerType === "touch"), pixel);
    };
    overlay.onpointercancel = (event) => pointers.delete(event.pointerId);
    overlay.onpointerleave = () => Object.assign(this, { pointer: null }).highlight();
    root.onblur = root.onfocus = () => this.highlight();
    root.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || !this.picker) return;
      if (event.key in ARROWS) this.step(ARROWS[event.key]);
      else if (event.key === "Enter" && this.chosen && event.target.tagName !== "A") this.click(this.chosen, this.picker.place(this.chosen));
      else if ("+=-".includes(event.key)) this.zoom(event.key === "-" ? -ZOOM_STEP : ZOOM_STEP);
      else if (event.key === "0") this.reset();
      else if (/^[\p{L}\d]$/u.test(event.key)) this.skipTo(event.key);
      else return;
      event.preventDefault();
      event.stopPropagation(); // some letters are Streamlit's shortcuts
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

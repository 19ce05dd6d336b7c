// One side's map, at any moment of its search.

const MARGIN = 40;
const GREY = "#8A93A3";
const GROWING = 0.55; // the share of a step spent growing; the losers fade in the rest
const LEADER_SIZE = 12;
const LEADER_PLACES = [[0, 1], [1, 0], [-1, 0], [0, -1], [1, 1], [-1, 1], [1, -1], [-1, -1], [0, 2], [0, -2]];
const ZOOMS = [0.2, 16];

class SearchMap {
  // `camera` is shared by both sides: a zoom, and the middle of the view in ems. `moved` tells them of a change.
  constructor(canvas, scene, search, camera, moved) {
    Object.assign(this, { canvas, scene, search, camera, under: document.createElement("canvas"), over: document.createElement("canvas") });
    canvas.onwheel = (event) => {
      event.preventDefault();
      const before = camera.zoom;
      zoomBy(camera, Math.exp(-event.deltaY / 400));
      const { width, height, em } = this.painter.view;
      const pointer = [event.offsetX - width / 2, event.offsetY - height / 2];
      camera.middle = camera.middle.map((value, i) => value + (pointer[i] / em) * (1 - before / camera.zoom));
      moved();
    };
    canvas.onpointermove = (event) => {
      if (event.buttons !== 1 || event.pointerType === "touch") return;
      camera.middle = camera.middle.map((value, i) => value - [event.movementX, event.movementY][i] / this.painter.view.em);
      moved();
    };
  }

  resize() {
    const { canvas, scene, camera } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    if (!width || !height) return;
    const fits = [width, height].map((side, i) => Math.max(side - 2 * MARGIN, side / 2) / Math.max(scene.size[i], 1e-3));
    const em = Math.min(...fits, scene.closest) * camera.zoom;
    const [east, south] = camera.middle;
    const view = { width, height, em, place: ([x, y]) => [width / 2 + (x - east) * em, height / 2 + (y - south) * em] };
    const [under, over, painter] = [this.under, this.over, canvas].map((each) => new Painter(each, view, scene.style));
    scene.under.forEach((layer) => under.layer(layer));
    scene.over.forEach((layer) => (layer.kind === "names" ? painter.setNames(layer) : over.layer(layer)));
    const ends = [scene.origin, ...scene.targets].map((station) => view.place(scene.points[station]));
    this.taken = [...over.badges, ...ends.map(([x, y]) => [x - 8, y - 8, x + 8, y + 8])];
    this.painter = painter;
  }

  // `time` runs from 0 to the number of steps. Step n is complete at time n.
  draw(time, highlighted) {
    const { painter, scene, search } = this;
    if (!painter) return;
    const { pen, view } = painter;
    pen.clearRect(0, 0, view.width, view.height);
    pen.drawImage(this.under, 0, 0, view.width, view.height);
    const step = Math.ceil(time);
    const share = time - step + 1;
    const frame = search.frames[step - 1];
    const done = step > search.frames.length || (step === search.frames.length && share === 1);
    const grown = Math.min(1, share / GROWING);
    const faded = Math.max(0, (share - GROWING) / (1 - GROWING));

    const [beam, losers, heads] = [new Ribbon(scene), new Ribbon(scene), []];
    if (!search.frames.length) beam.add({ stations: search.route, p: 0.5 });
    for (const each of arrivals(search, step - 1)) if (each.rank || !done) beam.add(each);
    for (const each of frame?.candidates ?? []) {
      // A loser's probability drains from the ribbon, and leaves a grey stub.
      const lost = !each.kept && faded > 0;
      if (lost && !done) losers.add(each, 1, each.shared);
      const head = (lost && faded === 1 ? new Ribbon(scene) : beam).add(lost ? { ...each, p: each.p * (1 - faded) } : each, grown);
      if (!(done && lost) && !(each.arrived && share === 1)) heads.push([view.place(head), each, lost]);
    }
    losers.trace(painter, GREY, 1.5, 0.6);
    beam.draw(painter, search);
    const traced = highlighted ?? (done ? { stations: search.route } : null);
    if (traced) {
      const route = new Ribbon(scene);
      route.add({ stations: traced.stations, p: 1 });
      route.trace(painter, highlighted ? scene.colours.ink : search.edge, 3);
    }
    for (const [head, each, lost] of heads.reverse()) {
      if (lost || (each.fate === "dead end" && faded)) painter.cross(head, lost ? GREY : scene.colours.alert);
      else painter.dot(head, 3 + 4 * Math.sqrt(each.p), search.colour, scene.colours.paper);
    }
    const leader = highlighted ?? (done ? null : frame?.candidates.find((each) => !each.arrived));
    this.drawWords(share > GROWING || highlighted ? leader : null);
  }

  // The leader's label keeps off the ends and their labels, and stations' names give way to it.
  drawWords(leader) {
    const { painter, scene, search } = this;
    const head = leader?.stations.at(-1);
    let [box, text] = [null, ""];
    if (leader && ![scene.origin, ...scene.targets].includes(head)) {
      text = `${scene.names[head]} · ${percent(leader.p)}`;
      const at = painter.view.place(scene.points[head]);
      const [left, , right] = painter.box(at, [0, 0], text, LEADER_SIZE, [5, 3]);
      const boxes = LEADER_PLACES.map(([x, y]) => painter.box(at, [x * ((right - left) / 2 + 12), y * 21], text, LEADER_SIZE, [5, 3]));
      const taken = [...this.taken, [at[0] - 5, at[1] - 5, at[0] + 5, at[1] + 5]];
      box = painter.holds(at) && boxes.find((each) => !taken.some((other) => overlap(each, other)));
    }
    const covering = box ? [...this.taken, box] : this.taken;
    for (const name of painter.words) {
      const repeated = box && name.lines.join(" ") === scene.names[head];
      if (!repeated && !covering.some((each) => overlap(each, name.box))) painter.name(name);
    }
    painter.pen.drawImage(this.over, 0, 0, painter.view.width, painter.view.height);
    if (box) painter.badge(box, text, LEADER_SIZE, search.colour, search.ink);
  }
}

function zoomBy(camera, factor) {
  camera.zoom = Math.min(Math.max(camera.zoom * factor, ZOOMS[0]), ZOOMS[1]);
}

// One side's map, at any moment of its search.

const MARGIN = 34;
const GREY = "#8A93A3";
const ARRIVED = "#22A559";
const GROWING = 0.55; // the share of a step spent growing; the losers fade in the rest

class SearchMap {
  constructor(canvas, scene, search) {
    Object.assign(this, { canvas, scene, search, backdrop: document.createElement("canvas") });
  }

  resize() {
    const { canvas, scene, backdrop } = this;
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    if (!this.width) return;
    const room = [this.width - 2 * MARGIN, this.height - 2 * MARGIN];
    const scale = Math.min(...room.map((side, i) => side / Math.max(scene.size[i], 1)));
    const place = ([x, y]) => [this.width / 2 + x * scale, this.height / 2 + y * scale];
    this.points = scene.points.map(place);
    for (const each of [canvas, backdrop]) {
      [each.width, each.height] = [this.width * devicePixelRatio, this.height * devicePixelRatio];
      Object.assign(each.getContext("2d"), { lineJoin: "round", lineCap: "round" });
      each.getContext("2d").scale(devicePixelRatio, devicePixelRatio);
    }
    this.pen = backdrop.getContext("2d");
    this.drawNetwork(scene.water.map((outline) => outline.map(place)));
    this.pen = canvas.getContext("2d");
  }

  drawNetwork(water) {
    const { pen, scene, points } = this;
    const { colours } = scene;
    pen.fillStyle = colours.water;
    for (const outline of water) {
      pen.beginPath();
      outline.forEach((point) => pen.lineTo(...point));
      pen.fill();
    }
    for (const track of scene.tracks) {
      if (track.delayed) this.stroke(this.along(track.stations), colours.delay, 11, 0.35);
    }
    for (const { stations, colour, lane } of scene.tracks) {
      for (let i = 1; i < stations.length; i++) {
        const [[ax, ay], [bx, by]] = this.along([stations[i - 1], stations[i]]);
        const shift = (1.8 * lane) / (Math.hypot(bx - ax, by - ay) || 1);
        const [dx, dy] = [(ay - by) * shift, (bx - ax) * shift];
        this.stroke([[ax + dx, ay + dy], [bx + dx, by + dy]], colour, 1.7, 0.35);
      }
    }
    for (const hop of scene.suspended) {
      this.stroke(this.along(hop), colours.alert, 8, 0.85);
      this.stroke(this.along(hop), colours.paper, 5.5, 1);
    }
    points.forEach((point) => this.dot(point, 1.2, GREY));
  }

  // `time` runs from 0 to the number of steps. Step n is complete at time n.
  draw(time, highlighted) {
    if (!this.width) return;
    const { pen, scene, search } = this;
    pen.clearRect(0, 0, this.width, this.height);
    pen.drawImage(this.backdrop, 0, 0, this.width, this.height);
    const step = Math.ceil(time);
    const share = time - step + 1;
    const frame = search.frames[step - 1];
    if (!search.frames.length) this.route(search.route, 1, search.colour, 5, 1);
    const done = step > search.frames.length || (step === search.frames.length && share === 1);
    for (const each of arrivals(search, share === 1 ? step : step - 1).reverse()) {
      const colour = !each.rank ? GREY : done ? search.colour : ARRIVED;
      this.route(each.stations, 1, colour, widthOf(each.p), done && each.rank ? 0.85 : 0.4);
    }
    if (frame) this.drawStep(frame, share, done);
    if (highlighted) this.route(highlighted.stations, 1, scene.colours.ink, 3, 1);
    this.drawMarks();
    const leader = highlighted ?? (done ? null : frame?.candidates.find((each) => !each.arrived));
    const head = leader?.stations.at(-1);
    if (leader && share > GROWING && ![scene.origin, ...scene.targets].includes(head)) {
      this.label(head, `${scene.names[head]} · ${percent(leader.p)}`, search.colour, "#FFFFFF", 18);
    }
  }

  drawStep(frame, share, done) {
    const grown = Math.min(1, share / GROWING);
    const faded = Math.max(0, (share - GROWING) / (1 - GROWING));
    const heads = [];
    for (const each of [...frame.candidates].reverse()) {
      if (each.arrived && share === 1) continue;
      const lost = !each.kept && faded > 0;
      const colour = lost ? GREY : this.search.colour;
      const opacity = lost ? 0.7 - 0.5 * faded : Math.min(1, 0.45 + Math.sqrt(each.p));
      const head = this.route(each.stations, grown, colour, widthOf(each.p), opacity, each.shared);
      if (!(done && lost)) heads.push([head, each, lost]);
    }
    for (const [head, each, lost] of heads) {
      if (lost || (each.fate === "dead end" && faded)) this.cross(head, lost ? GREY : this.scene.colours.alert);
      else this.dot(head, 2.6 + 4 * Math.sqrt(each.p), this.search.colour, this.scene.colours.paper);
    }
  }

  // Draws the first `shared` stations, and `grown` of the way through the rest. Returns where it ends.
  route(stations, grown, colour, width, opacity, shared = stations.length) {
    const reach = Math.max(0, shared - 1 + grown * (stations.length - shared));
    const points = this.along(stations.slice(0, Math.ceil(reach) + 1));
    if (reach % 1) points[points.length - 1] = points.at(-2).map((from, i) => from + (points.at(-1)[i] - from) * (reach % 1));
    let start = 0;
    for (let i = 1; i < points.length; i++) {
      if (this.scene.neighbours[stations[i - 1]].includes(stations[i])) continue;
      this.stroke(points.slice(start, i), colour, width, opacity);
      this.stroke(points.slice(i - 1, i + 1), colour === GREY ? GREY : this.scene.colours.alert, 1 + width / 4, opacity * 0.7, [5, 5]);
      start = i;
    }
    this.stroke(points.slice(start), colour, width, opacity);
    return points.at(-1);
  }

  drawMarks() {
    const { scene, points } = this;
    const { ink, paper, alert } = scene.colours;
    for (const hop of scene.closed) {
      this.stroke(this.along(hop), paper, 7, 1);
      this.stroke(this.along(hop), alert, 3.5, 1, [3, 6]);
    }
    scene.avoid.forEach((station) => this.dot(points[station], 6, alert, paper));
    scene.shut.forEach((station) => [8, 5].forEach((radius) => this.dot(points[station], radius, paper, alert)));
    for (const station of [scene.origin, ...scene.targets]) {
      const last = station === scene.targets.at(-1);
      this.dot(points[station], 6, last ? ink : paper, last ? paper : ink);
      this.label(station, scene.names[station], ink, paper, -19);
    }
  }

  along(stations) {
    return stations.map((station) => this.points[station]);
  }

  stroke(points, strokeStyle, lineWidth, globalAlpha, dashes = []) {
    const pen = Object.assign(this.pen, { strokeStyle, lineWidth, globalAlpha });
    pen.setLineDash(dashes);
    pen.beginPath();
    points.forEach((point) => pen.lineTo(...point));
    pen.stroke();
    pen.setLineDash([]);
    pen.globalAlpha = 1;
  }

  dot(point, radius, fillStyle, strokeStyle) {
    const pen = Object.assign(this.pen, { fillStyle, strokeStyle, lineWidth: 1.5 });
    pen.beginPath();
    pen.arc(...point, radius, 0, 2 * Math.PI);
    pen.fill();
    if (strokeStyle) pen.stroke();
  }

  cross([x, y], colour) {
    for (const side of [-3.5, 3.5]) this.stroke([[x - 3.5, y - side], [x + 3.5, y + side]], colour, 1.8, 1);
  }

  label(station, text, back, ink, below) {
    const pen = Object.assign(this.pen, { font: "600 12px Helvetica, Arial, sans-serif", textAlign: "center" });
    const half = pen.measureText(text).width / 2 + 5;
    const x = Math.min(Math.max(this.points[station][0], half + 2), this.width - half - 2);
    const y = Math.min(Math.max(this.points[station][1] + below, 11), this.height - 11);
    pen.fillStyle = back;
    pen.beginPath();
    pen.roundRect(x - half, y - 9, 2 * half, 18, 4);
    pen.fill();
    pen.fillStyle = ink;
    pen.fillText(text, x, y + 4);
  }
}

function widthOf(probability) {
  return 1.3 + 6 * Math.sqrt(probability);
}

// Hypotheses as pieces of track, and the probability that passes over each piece.

class Ribbon {
  constructor(scene) {
    Object.assign(this, { scene, pieces: new Map() });
  }

  // Adds a hypothesis: its first `shared` stations, and `grown` of the way through the rest. Returns where it ends.
  add({ stations, p, shared = stations.length }, grown = 1, from = 1) {
    const reach = shared - 1 + grown * (stations.length - shared);
    let head = this.scene.points[stations[0]];
    for (let i = from; i - 1 < reach; i++) {
      const [start, end] = [stations[i - 1], stations[i]];
      const passed = this.scene.passed[`${start},${end}`] ?? [start, end];
      const jump = !this.scene.neighbours[start].includes(end);
      const sections = Math.min(1, reach - i + 1) * (passed.length - 1);
      for (let j = 0; j < sections; j++) head = this.pass(passed[j], passed[j + 1], Math.min(1, sections - j), p, jump);
    }
    return head;
  }

  pass(a, b, share, p, jump) {
    const section = a < b ? `${a},${b}` : `${b},${a}`;
    const key = `${jump} ${share < 1 ? `${a},${b},${share}` : section}`;
    if (!this.pieces.has(key)) {
      const curve = (!jump && this.scene.curves[section]) || [a, b].sort((x, y) => x - y).map((station) => this.scene.points[station]);
      this.pieces.set(key, { from: a, jump, p: 0, points: firstPart(a < b ? curve : [...curve].reverse(), share) });
    }
    const piece = this.pieces.get(key);
    piece.p += p;
    return piece.points.at(piece.from === a ? -1 : 0);
  }

  // Every edge goes under every body, so that the pieces merge.
  draw(painter, { body, edge, pale }) {
    const { full, thinnest, outline, faint } = this.scene.ribbon;
    const unit = unitPixels(full, painter.view.em);
    const pieces = [...this.pieces.values()].sort((a, b) => a.p - b.p);
    for (const [colour, extra] of [[edge, outline], [body, 0]]) {
      for (const { points, p, jump } of pieces) {
        if (!jump) painter.stroke(points.map(painter.view.place), p < faint ? pale : colour, unit * (Math.min(Math.max(p, thinnest), 1) + extra));
      }
    }
    for (const { points, p, jump } of pieces) {
      if (jump) painter.stroke(points.map(painter.view.place), this.scene.colours.alert, 1 + 2.5 * Math.sqrt(p), [5, 4], Math.min(1, 0.3 + Math.sqrt(p)));
    }
  }

  trace(painter, colour, width, opacity = 1) {
    for (const { points, jump } of this.pieces.values()) painter.stroke(points.map(painter.view.place), colour, width, jump ? [5, 4] : [], opacity);
  }
}

// One side's map, at any moment of its search.

const GREY = "#8A93A3";
const GROWING = 0.55; // the share of a step spent growing; the losers fade in the rest

class SearchMap extends Stage {
  constructor(canvas, scene, search, camera, moved) {
    super(canvas, scene, camera, moved);
    this.search = search;
  }

  framed({ place }) {
    const ends = [this.scene.origin, ...this.scene.targets].map((station) => place(this.scene.points[station]));
    this.taken.push(...ends.map(([x, y]) => [x - 8, y - 8, x + 8, y + 8]));
  }

  // `time` runs from 0 to the number of steps. Step n is complete at time n.
  draw(time, highlighted) {
    const { painter, scene, search } = this;
    if (!painter) return;
    const { view } = painter;
    this.drawUnder();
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
    const head = share > GROWING || highlighted ? leader?.stations.at(-1) : undefined;
    if (head === undefined || [scene.origin, ...scene.targets].includes(head)) return this.drawOver();
    const [at, name] = [view.place(scene.points[head]), scene.names[head]];
    this.drawOver({ at, name, text: `${name} · ${percent(leader.p)}`, back: search.colour, ink: search.ink });
  }
}

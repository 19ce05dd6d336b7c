// One side's frames, unpacked. The files in this folder are joined into one module.

function unpack(search, origin) {
  const stationsOf = new Map([[-1, [origin]]]);
  const frames = search.frames.map((frame, i) => {
    const candidates = frame.candidates.map((each) => {
      const stations = stationsOf.get(each.parent).slice(0, each.shared).concat(each.more);
      if (each.node >= 0) stationsOf.set(each.node, stations);
      return { ...each, stations, step: i + 1, kept: each.node >= 0 };
    });
    const draws = candidates.reduce((sum, each) => sum + (each.draws ?? 0), 0);
    return { candidates, total: frame.total, kept: candidates.filter((each) => each.kept).length, draws };
  });
  return { ...search, frames };
}

// All that has arrived in the first `steps` steps, most probable first unless the search ranks otherwise.
function arrivals(search, steps) {
  const arrived = search.frames.slice(0, Math.max(steps, 0)).flatMap((frame) => frame.candidates.filter((each) => each.arrived));
  const byRank = (a, b) => (a.rank ?? 1e9) - (b.rank ?? 1e9);
  return arrived.sort((a, b) => (search.rule ? byRank(a, b) || b.p - a.p : b.p - a.p || byRank(a, b)));
}

function percent(p) {
  if (p < 0.0001) return "<0.01%";
  if (p >= 0.9995 && p < 1) return ">99.9%";
  return `${(100 * p).toFixed(p < 0.01 ? 2 : 1)}%`;
}

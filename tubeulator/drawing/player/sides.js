// The show of a search: one or two sides, each with its map and its lists.

function makeShow(data, clock, camera, moved) {
  const columns = data.searches.map((search) => search && makeSide(data.scene, search, clock, camera, moved));
  const sides = columns.filter(Boolean);
  const steps = Math.max(0, ...sides.map((side) => side.search.frames.length));
  return {
    root: element("div", "sides", ...columns.map((side) => side?.root ?? element("div", "side"))),
    maps: sides.map((side) => side.map),
    steps,
    noun: "step",
    scrubber: "Search step",
    stepAt: Math.ceil,
    words: (step) => `Step ${step} of ${steps}`,
    showStep: (step) => sides.forEach((side) => side.showStep(step)),
    draw: () => sides.forEach((side) => side.draw()),
  };
}

function makeSide(scene, packed, clock, camera, moved) {
  const search = unpack(packed, scene.origin);
  const map = new SearchMap(element("canvas", ""), scene, search, camera, moved);
  let highlighted = null;
  const draw = () => map.draw(clock.time, highlighted);
  const lists = new SearchLists(search, scene.names, (each) => {
    highlighted = each;
    draw();
  });
  const showStep = (step) => {
    highlighted = null;
    lists.show(step);
  };
  const root = element("div", "side", element("h3", "", search.name), map.canvas, lists.root);
  Object.assign(map.canvas, { role: "img", ariaLabel: `${search.name}: its search on the map` });
  root.style.setProperty("--model", search.colour);
  return { search, map, root, draw, showStep };
}

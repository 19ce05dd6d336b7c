// The show of a day: the map, the fullest trains of the hour, and the chart of one stretch. Names go in only as text.

const DRAGGED = 5; // pixels, beyond which a press is no click

function makeShow(day, clock, camera, moved) {
  const links = linksOf(day);
  const stretches = Map.groupBy(links.values(), (link) => link.stretch);
  const map = new DayMap(element("canvas", ""), day, links, camera, moved);
  const [time, leading, charted, picker] = [element("b", ""), element("ol", "leading"), element("div", "charted"), stretchPicker(day, stretches)];
  const stepNow = () => Math.round(clock.time);
  let [chosen, pointed, chart, pressed] = [];
  const draw = () => map.draw(clock.time, chosen, pointed);

  function choose(link) {
    if (!link) return;
    [chosen, picker.value] = [link, link.stretch];
    clock.chosen = [...links].find(([, each]) => each === link)[0];
    chart = new StretchChart(stretches.get(link.stretch), day, (step) => ((clock.time = clock.goal = step), moved()));
    charted.replaceChildren(chart.root);
    chart.show(stepNow());
    draw();
  }

  function point(link) {
    pointed = link;
    draw();
  }

  // The rows stay from hour to hour, so that the focus does.
  const rows = Array.from({ length: Math.max(...day.leading.map((each) => each.length)) }, () => {
    const row = element("button", "", element("i", ""), element("span", ""), element("small", ""), element("b", ""));
    return Object.assign(row, { onclick: () => choose(row.link), onpointerenter: () => point(row.link), onpointerleave: () => point() });
  });
  leading.append(...rows.map((row) => element("li", "", row)));

  function showStep(step) {
    time.textContent = hourWords(day.hours[step]);
    rows.forEach((row, rank) => {
      const link = (row.link = links.get(day.leading[step][rank]));
      row.style.visibility = link ? "" : "hidden";
      if (!link) return;
      const [swatch, name, before, figure] = row.children;
      [name.textContent, before.textContent, figure.textContent] = [link.name, link.before(step), link.figure(step)];
      row.title = row.ariaLabel = `${link.lineName}, ${link.name}: ${link.words(step)}`;
      swatch.style.background = day.lines[link.line].colour;
      row.style.setProperty("--model", link.colour(step));
      row.style.setProperty("--share", link.isRated ? link.figure(step) : "0%");
    });
    chart?.show(step);
  }

  const busiestFirst = (some) => some.toSorted((a, b) => b.amounts[stepNow()] - a.amounts[stepNow()]);
  const under = (event) => (map.painter ? busiestFirst(map.pick([event.offsetX, event.offsetY])) : []);
  map.canvas.addEventListener("pointermove", (event) => {
    const found = event.buttons ? [] : under(event);
    map.canvas.style.cursor = found.length ? "pointer" : "";
    point(found.includes(chosen) ? chosen : found[0]);
  });
  map.canvas.onpointerleave = () => point();
  map.canvas.onpointerdown = (event) => (pressed = [event.clientX, event.clientY]);
  // Where lines share the track, each click takes the next.
  map.canvas.onclick = (event) => {
    if (!pressed || distanceTo([pressed], [event.clientX, event.clientY]) > DRAGGED) return;
    const found = under(event);
    pointed = undefined;
    choose(found[(found.indexOf(chosen) + 1) % found.length]);
  };
  picker.onchange = () => choose(busiestFirst(stretches.get(picker.value))[0]);
  Object.assign(map.canvas, { role: "img", ariaLabel: "The passengers of this hour, on the map" });
  choose(links.get(clock.chosen ?? day.opening));

  const isRated = [...links.values()].some((link) => link.isRated);
  const heading = day.shares ? "The busiest sections" : isRated ? "The fullest trains" : "Most passengers on a train";
  const meaning = element("p", "meaning", "Each direction is drawn on its left, and is wider where it has more passengers. The chart is of the ringed section. Click another to chart it.");
  const stage = element("div", "stage", map.canvas, element("p", "clock", time, `on a ${day.day}`), meaning);
  stage.style.setProperty("--paper", day.scene.colours.paper);
  return {
    root: element("div", "day", stage, element("aside", "", element("h4", "", heading), leading, picker, charted)),
    maps: [map],
    steps: day.hours.length - 1,
    noun: "hour",
    scrubber: "Hour of the day",
    glides: true,
    stepAt: Math.round,
    words: (step) => hourWords(day.hours[step]),
    showStep,
    draw,
  };
}

function stretchPicker(day, stretches) {
  const byLine = Map.groupBy([...stretches.values()].map(([link]) => link), (link) => link.lineName);
  const groups = [...byLine].map(([label, links]) => {
    const options = links.map((link) => new Option(`${label}: ${link.ends.map((end) => day.stations[end]).sort().join(" – ")}`, link.stretch));
    return Object.assign(element("optgroup", "", ...options.sort((a, b) => a.text.localeCompare(b.text))), { label });
  });
  return Object.assign(element("select", "", ...groups), { ariaLabel: "The section that is charted" });
}

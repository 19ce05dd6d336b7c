// The clock and the controls that both sides share.

const MILLISECONDS_A_STEP = 1000;
const SPEEDS = [1, 2, 4, 0.5];

// `keyboard` is the element whose keys work the player: by default, the player itself.
function mountPlayer({ data, parentElement, keyboard }) {
  // A rerun calls this again. The same searches go on from where they were.
  const previous = parentElement.clock;
  const clock = previous?.identity === data.identity ? previous : { identity: data.identity, time: 0, goal: Infinity, speed: 0 };
  previous?.stop();
  parentElement.clock = clock;

  const camera = { zoom: 1, middle: [0, 0] };
  const sides = data.searches.map((search) => search && makeSide(data.scene, search, clock, camera, reframe));
  const steps = Math.max(0, ...sides.map((side) => side?.search.frames.length ?? 0));
  const control = (label, text, onclick) => Object.assign(element("button", "", text), { ariaLabel: label, title: label, onclick });
  const jump = (time) => {
    clock.time = clock.goal = Math.min(Math.max(time, 0), steps);
    paint();
  };
  const toggle = control("Pause", "", () => {
    if (clock.goal === Infinity) return jump(Math.ceil(clock.time));
    clock.time = clock.time >= steps ? 0 : clock.time;
    clock.goal = Infinity;
  });
  const next = control("Next step", "›", () => {
    clock.time = Math.ceil(clock.time);
    clock.goal = Math.min(steps, clock.time + 1);
  });
  const back = control("Previous step", "‹", () => jump(Math.ceil(clock.time) - 1));
  const speed = control("Speed", "", () => {
    clock.speed = (clock.speed + 1) % SPEEDS.length;
    paint();
  });
  const scrubber = Object.assign(element("input", ""), { type: "range", min: 0, max: steps, ariaLabel: "Search step" });
  scrubber.oninput = () => jump(+scrubber.value);
  const counter = element("output", "");
  toggle.className = "toggle";

  let listed;
  function paint() {
    const step = Math.ceil(clock.time);
    toggle.textContent = toggle.ariaLabel = toggle.title = clock.goal === Infinity ? "Pause" : clock.time >= steps ? "Replay" : "Play";
    speed.textContent = `${SPEEDS[clock.speed]}×`;
    scrubber.value = step;
    counter.textContent = `Step ${step} of ${steps}`;
    for (const side of sides.filter(Boolean)) {
      if (step !== listed) side.showStep(step);
      side.draw();
    }
    listed = step;
  }

  let request, before;
  function tick(now) {
    if (clock.time < clock.goal) {
      const elapsed = Math.min(Math.max(now - (before ?? now), 0), 250); // a hidden tab does not skip ahead
      clock.time = Math.min(clock.time + (elapsed * SPEEDS[clock.speed]) / MILLISECONDS_A_STEP, clock.goal, steps);
      if (clock.time === steps) clock.goal = steps;
      paint();
    }
    before = now;
    request = requestAnimationFrame(tick);
  }

  const columns = sides.map((side) => side?.root ?? element("div", "side"));
  const controls = element("div", "controls", toggle, back, next, scrubber, counter, speed);
  const root = element("div", "player", controls, element("div", "sides", ...columns));
  const old = parentElement.querySelector(".player");
  const hadFocus = old?.matches(":focus-within");
  old?.remove();
  parentElement.append(root);
  function reframe() {
    sides.forEach((side) => side?.map.resize());
    paint();
  }
  const observer = new ResizeObserver(reframe);
  observer.observe(root);

  const zoom = (factor) => () => zoomBy(camera, factor);
  const actions = {
    " ": toggle.onclick,
    ArrowRight: () => jump(Math.ceil(clock.time) + 1),
    ArrowLeft: back.onclick,
    Home: () => jump(0),
    End: () => jump(steps),
    "+": zoom(1.4),
    "=": zoom(1.4),
    "-": zoom(1 / 1.4),
    0: () => Object.assign(camera, { zoom: 1, middle: [0, 0] }),
  };
  const zoomButtons = [["Zoom in", "+", "+"], ["Zoom out", "−", "-"], ["Reset the view", "↺", "0"]];
  controls.append(element("span", "zoom", ...zoomButtons.map(([label, text, key]) => control(label, text, () => (actions[key](), reframe())))));
  Object.assign(root, { tabIndex: 0, role: "group", ariaLabel: "The player. Space plays and pauses, and the arrow keys step." });
  if (hadFocus) root.focus({ preventScroll: true });
  // As on every map, the wheel scrolls the page until the user has chosen the map.
  root.addEventListener("wheel", (event) => event.ctrlKey || root.matches(":focus") || event.stopPropagation(), { capture: true, passive: true });
  (keyboard ?? root).onkeydown = (event) => {
    const pressesButton = event.key === " " && event.target.tagName === "BUTTON";
    if (!Object.hasOwn(actions, event.key) || pressesButton || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
    reframe();
  };
  request = requestAnimationFrame(tick);
  const stop = () => {
    cancelAnimationFrame(request);
    observer.disconnect();
  };
  clock.stop = stop;
  return stop;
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

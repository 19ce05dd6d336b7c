// The clock and the controls of any show. Its `makeShow` gives the `maps`, the number of `steps`, and how to draw them.

const MILLISECONDS_A_STEP = 1000;
const SPEEDS = [1, 2, 4, 0.5];

// `keyboard` is the element whose keys work the player: by default, the player itself.
function mountPlayer({ data, parentElement, keyboard }) {
  // A rerun calls this again. The same show goes on from where it was.
  const previous = parentElement.clock;
  const clock = previous?.identity === data.identity ? previous : { identity: data.identity, time: data.start ?? 0, goal: Infinity, speed: 0 };
  previous?.stop();
  parentElement.clock = clock;

  const camera = { zoom: 1, middle: [0, 0] };
  const show = makeShow(data, clock, camera, reframe);
  const { steps, stepAt } = show;
  const control = (label, text, onclick) => Object.assign(element("button", "", text), { ariaLabel: label, title: label, onclick });
  const jump = (time) => {
    clock.time = clock.goal = Math.min(Math.max(time, 0), steps);
    paint();
  };
  const toggle = control("Pause", "", () => {
    if (clock.goal === Infinity) return jump(stepAt(clock.time));
    clock.time = clock.time >= steps ? 0 : clock.time;
    clock.goal = Infinity;
  });
  const next = control(`Next ${show.noun}`, "›", () => {
    clock.time = stepAt(clock.time);
    clock.goal = Math.min(steps, clock.time + 1);
  });
  const back = control(`Previous ${show.noun}`, "‹", () => jump(stepAt(clock.time) - 1));
  const speed = control("Speed", "", () => {
    clock.speed = (clock.speed + 1) % SPEEDS.length;
    paint();
  });
  const scrubber = Object.assign(element("input", ""), { type: "range", min: 0, max: steps, ariaLabel: show.scrubber });
  if (show.glides) scrubber.step = "any";
  scrubber.oninput = () => jump(+scrubber.value);
  scrubber.onchange = () => jump(stepAt(+scrubber.value));
  const counter = element("output", "");
  toggle.className = "toggle";

  let listed;
  function paint() {
    const step = stepAt(clock.time);
    toggle.textContent = toggle.ariaLabel = toggle.title = clock.goal === Infinity ? "Pause" : clock.time >= steps ? "Replay" : "Play";
    speed.textContent = `${SPEEDS[clock.speed]}×`;
    scrubber.value = show.glides ? clock.time : step;
    if (step !== listed) {
      counter.textContent = scrubber.ariaValueText = show.words(step);
      show.showStep(step);
    }
    show.draw();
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

  const controls = element("div", "controls", toggle, back, next, scrubber, counter, speed);
  const root = element("div", "player", controls, show.root);
  const old = parentElement.querySelector(".player");
  const hadFocus = old?.matches(":focus-within");
  old?.remove();
  parentElement.append(root);
  function reframe() {
    show.maps.forEach((map) => map.resize());
    paint();
  }
  const observer = new ResizeObserver(reframe);
  observer.observe(root);

  const zoom = (factor) => () => zoomBy(camera, factor);
  const actions = {
    " ": toggle.onclick,
    ArrowRight: () => jump(stepAt(clock.time) + 1),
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
    const isItsOwn = event.target.tagName === "SELECT" || (event.key === " " && event.target.tagName === "BUTTON");
    if (!Object.hasOwn(actions, event.key) || isItsOwn || event.ctrlKey || event.metaKey || event.altKey) return;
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

// One map. It waits for `viewer.js` and the rows that it shares, which may come before or after it.
export default function ({ data, parentElement, setTriggerValue }) {
  const shared = (window.tubeulatorMaps ??= { rows: {}, waiting: new Map() });
  const scene = JSON.parse(new TextDecoder().decode(data));
  const report = (click) => window.inTurn(() => setTriggerValue("click", click)); // see ui/turns.js
  shared.waiting.set(parentElement, { scene, report });
  shared.show?.();
}

// A player's map: the layers that hold still, under and over whatever moves.

const LABEL_SIZE = 12;
const LABEL_PLACES = [[0, 1], [1, 0], [-1, 0], [0, -1], [1, 1], [-1, 1], [1, -1], [-1, -1], [0, 2], [0, -2]];
const ZOOMS = [0.2, 16];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

class Stage {
  // All of a player's maps share the `camera`: a zoom, and the middle of the view in ems. `moved` tells them of a change.
  constructor(canvas, scene, camera, moved) {
    Object.assign(this, { canvas, scene, camera, under: document.createElement("canvas"), over: document.createElement("canvas") });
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
      if (event.buttons !== 1 || (event.pointerType === "touch" && camera.zoom <= 1)) return;
      camera.middle = camera.middle.map((value, i) => value - [event.movementX, event.movementY][i] / this.painter.view.em);
      moved();
    };
  }

  // It ends by calling `framed`, in which a map places what it will draw.
  resize() {
    const { canvas, scene, camera } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    if (!width || !height) return;
    canvas.style.touchAction = camera.zoom > 1 ? "none" : ""; // a finger scrolls the page, until the map is enlarged
    const fits = [width, height].map((side, i) => Math.max(side - 2 * scene.margins[i], side / 2) / Math.max(scene.size[i], 1e-3));
    const em = Math.min(...fits, scene.closest) * camera.zoom;
    const [east, south] = camera.middle;
    const view = { width, height, em, place: ([x, y]) => [width / 2 + (x - east) * em, height / 2 + (y - south) * em] };
    const [under, over, painter] = [this.under, this.over, canvas].map((each) => new Painter(each, view, scene.style));
    scene.under.forEach((layer) => under.layer(layer));
    scene.over.forEach((layer) => (layer.kind === "names" ? painter.setNames(layer) : over.layer(layer)));
    Object.assign(this, { painter, taken: over.badges }).framed(view);
  }

  drawUnder() {
    const { pen, view } = this.painter;
    pen.clearRect(0, 0, view.width, view.height);
    pen.drawImage(this.under, 0, 0, view.width, view.height);
  }

  // A `label` goes beside its pixel, off what is `taken`. Stations' names give way to it, as does the `name` that it repeats.
  drawOver(label) {
    const { painter } = this;
    let box = null;
    if (label && painter.holds(label.at)) {
      const { at, text } = label;
      const [left, , right] = painter.box(at, [0, 0], text, LABEL_SIZE, [5, 3]);
      const boxes = LABEL_PLACES.map(([x, y]) => painter.box(at, [x * ((right - left) / 2 + 12), y * (label.gap ?? 21)], text, LABEL_SIZE, [5, 3]));
      const taken = [...this.taken, [at[0] - 5, at[1] - 5, at[0] + 5, at[1] + 5]];
      box = boxes.find((each) => !taken.some((other) => overlap(each, other)));
    }
    painter.pen.drawImage(this.over, 0, 0, painter.view.width, painter.view.height);
    const covering = box ? [...this.taken, box] : this.taken;
    for (const name of painter.words) {
      const repeated = box && name.lines.join(" ") === label.name;
      if (!repeated && !covering.some((each) => overlap(each, name.box))) painter.name(name);
    }
    if (box) painter.badge(box, label.text, LABEL_SIZE, label.back, label.ink);
  }
}

function zoomBy(camera, factor) {
  camera.zoom = Math.min(Math.max(camera.zoom * factor, ZOOMS[0]), ZOOMS[1]);
}

function firstPart(points, share) {
  if (share === 1) return points;
  const lengths = points.slice(1).map(([x, y], i) => Math.hypot(x - points[i][0], y - points[i][1]));
  let left = share * lengths.reduce((sum, length) => sum + length);
  let i = 0;
  while (i < lengths.length - 1 && left > lengths[i]) left -= lengths[i++];
  const end = points[i].map((from, axis) => from + ((points[i + 1][axis] - from) * left) / (lengths[i] || 1));
  return [...points.slice(0, i + 1), end];
}

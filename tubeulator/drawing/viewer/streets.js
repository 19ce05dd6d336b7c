// Street tiles, on a canvas of their own under a map's, so that the style sheet can grey them or turn them dark.

const TILE = 256; // pixels
const DEEPEST = 19;
const MOST_TILES = 400; // that are kept, for all of a page's maps
const tiles = new Map(); // images by their addresses, the least recently used first

const isLoaded = (image) => image?.complete && image.naturalWidth > 0;
const hasFailed = (image) => image.complete && !image.naturalWidth;

class Streets {
  // `redraw` is called whenever a tile comes or fails.
  constructor(root, redraw) {
    this.canvas = Object.assign(document.createElement("canvas"), { className: "streets" });
    this.credit = Object.assign(document.createElement("p"), { className: "credit" });
    this.credit.innerHTML = `<span role="status"></span><span>© <a href="https://www.openstreetmap.org/copyright" target="_blank" rel="noopener">OpenStreetMap</a> contributors</span>`;
    root.prepend(this.canvas);
    root.append(this.credit);
    this.redraw = redraw;
  }

  // `source` has the tiles' `address`, and whether they are `dark`. Those that failed are asked for again.
  show(source) {
    this.source = source;
    this.canvas.hidden = this.credit.hidden = !source;
    this.canvas.classList.toggle("dark", Boolean(source?.dark));
    for (const [address, image] of tiles) if (hasFailed(image)) tiles.delete(address);
  }

  // Whether any street was drawn. `centre` is a share of the world's width, which is `around` pixels.
  draw({ width, height }, centre, around) {
    if (!this.source) return false;
    const level = Math.min(Math.max(Math.round(Math.log2(around / TILE)), 0), DEEPEST);
    const [count, size] = [2 ** level, around / 2 ** level];
    const [left, top] = [centre[0] * around - width / 2, centre[1] * around - height / 2];
    [this.canvas.width, this.canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const [pen, snap] = [this.canvas.getContext("2d"), (pixels) => Math.round(pixels * devicePixelRatio)]; // or seams would show
    let [drawn, failed] = [0, 0];
    for (let y = Math.max(Math.floor(top / size), 0); y < count && y * size < top + height; y++) {
      for (let column = Math.floor(left / size); column * size < left + width; column++) {
        const x = ((column % count) + count) % count;
        failed += hasFailed(this.fetch(this.address(level, x, y)));
        const part = this.sharpest(level, x, y);
        const [west, north, east, south] = [column * size - left, y * size - top, (column + 1) * size - left, (y + 1) * size - top].map(snap);
        if (part) pen.drawImage(...part, west, north, east - west, south - north), drawn++;
      }
    }
    const [notice, owner] = this.credit.children;
    notice.textContent = !failed ? "" : drawn ? "Some streets could not be fetched. " : "The streets could not be fetched.";
    owner.hidden = !drawn;
    return drawn > 0;
  }

  address(z, x, y) {
    return this.source.address.replace(/\{([zxy])\}/g, (_, name) => ({ z, x, y })[name]);
  }

  fetch(address) {
    // A tile server asks which site it serves. It is told no more than that, since a link may name an upload.
    const image = tiles.get(address) ?? Object.assign(new Image(), { referrerPolicy: "origin", src: address });
    if (!image.complete) for (const event of ["load", "error"]) image.addEventListener(event, this.redraw);
    tiles.delete(address);
    tiles.set(address, image);
    if (tiles.size > MOST_TILES) tiles.delete(tiles.keys().next().value);
    return image;
  }

  // A tile's image and its bounds or, until that comes, its part of a coarser one.
  sharpest(level, x, y) {
    for (let up = 0; up <= level; up++) {
      const image = tiles.get(this.address(level - up, x >> up, y >> up));
      const side = image?.naturalWidth / 2 ** up;
      if (isLoaded(image)) return [image, (x % 2 ** up) * side, (y % 2 ** up) * side, side, side];
    }
  }
}

// One side's candidates and arrivals. Names are users' text, so they only ever go in as text nodes.

const LEADERS = 5;
const ROWS_WITHOUT_FOLDING = 7;

function drawn(each) {
  return each.draws ? ` ×${each.draws}` : "";
}

class SearchLists {
  constructor(search, names, highlight) {
    Object.assign(this, { search, names, highlight, unfolded: false });
    this.candidates = element("ol", "candidates");
    this.arrived = element("ol", "arrived");
    [this.ranking, this.arriving] = [element("h4", ""), element("h4", "")];
    const meaning = element("p", "meaning", search.frames.length ? "Each % is for the whole route so far." : "");
    const sections = [element("section", "", this.ranking, meaning, this.candidates), element("section", "", this.arriving, this.arrived)];
    this.root = element("div", "lists", ...sections);
  }

  show(step) {
    const { frames } = this.search;
    const frame = frames[step - 1];
    const arrived = arrivals(this.search, step);
    this.arriving.textContent = frames.length ? `Arrived, and set aside: ${arrived.length}` : "";
    const standing = arrived.filter((each) => !(each.out_at <= step));
    this.arrived.replaceChildren(
      ...arrived.map((each) => {
        // Its place among those that have arrived so far, since a better one may yet come.
        const place = step >= frames.length ? each.rank : standing.indexOf(each) + 1;
        const words = (each.name ?? (place ? "arrived" : each.fate)) + drawn(each);
        return this.row(each, place ? `#${place}` : "", words, place ? "" : "lost", each.name ? "" : `${place ? "" : "arrived "}at step ${each.step} ${each.way ?? ""}`);
      }),
    );
    this.candidates.replaceChildren(...(frame ? this.ranked(frame, step) : []));
    if (frame?.draws) this.ranking.textContent = `${frame.total.toLocaleString("en")} on offer, ${frame.kept} taken by ${frame.draws} draw${frame.draws > 1 ? "s" : ""}`;
    else if (frame) this.ranking.textContent = `${frame.total.toLocaleString("en")} ranked, ${frame.kept ? `${frame.kept} kept` : "and the search stops"}`;
    else if (!frames.length) this.ranking.textContent = "The exact router runs no beam search.";
    else this.ranking.textContent = step ? `Finished after step ${frames.length}` : "One hypothesis, at the origin";
  }

  ranked(frame, step) {
    const rows = frame.candidates.map((each, i) => {
      const note = each.arrived ? " · arrives" : each.fate ? ` · ${each.fate}` : "";
      return this.row(each, frame.draws ? "" : i + 1, each.words + drawn(each) + note, each.kept ? "kept" : "lost", each.way);
    });
    const cut = frame.candidates.findLastIndex((each) => each.kept) + 1;
    const unlisted = frame.total - rows.length;
    if (unlisted) rows.push(element("li", "more", `and ${unlisted.toLocaleString("en")} more`));
    const lost = frame.total - frame.kept;
    // A draw is no cut-off: the likeliest option can go untaken, and an unlikely one can be drawn.
    if (frame.draws) rows.splice(cut, 0, element("li", "undrawn", lost ? `not drawn: ${lost.toLocaleString("en")}` : "every option was drawn"));
    else rows.splice(cut, 0, element("li", "cut", lost ? `cut-off: ${lost.toLocaleString("en")} dropped` : "cut-off: there is room for all"));
    if (lost && !frame.draws && (this.search.rule || frame.kept < this.search.width)) rows.splice(cut + 1, 0, element("li", "reason", this.search.rule || this.whyDropped(step)));
    // The middle folds away, so that the cut-off of a wide beam is in view.
    if (cut > ROWS_WITHOUT_FOLDING && !this.unfolded) {
      const unfold = element("button", "", `${cut - LEADERS - 1} more ${frame.draws ? "drawn" : "kept"}`);
      unfold.onclick = () => {
        this.unfolded = true;
        this.root.closest(".player").focus({ preventScroll: true }); // this button is about to go
        this.show(step);
      };
      rows.splice(LEADERS, cut - LEADERS - 1, element("li", "more", unfold));
    }
    return rows;
  }

  // The beam had room for them, so it was the arrivals that they lost to.
  whyDropped(step) {
    const { width } = this.search;
    const last = arrivals(this.search, step - 1)[width - 1];
    const rivals = width === 1 ? "the route that has" : `the ${width} routes that have`;
    return last ? `No hypothesis can beat ${rivals} arrived, at ${percent(last.p)} or more.` : `No hypothesis can beat ${rivals} reached the waypoint.`;
  }

  row(each, number, words, className, way) {
    const text = element("div", "", element("span", "", words), ...(way ? [" ", element("small", "", way)] : []));
    const row = element("li", className, element("i", "", number), text, element("b", "", percent(each.p)));
    row.title = `${words}\n${each.stations.map((station) => this.names[station]).join(" › ")}`;
    row.style.setProperty("--share", `${100 * each.p}%`);
    row.onpointerenter = () => this.highlight(each);
    row.onpointerleave = () => this.highlight(null);
    return row;
  }
}

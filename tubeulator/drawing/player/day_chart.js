// One stretch's day, each way: the passengers on each train, against its seats and its capacity.

const clockTime = (hour) => `${String(hour).padStart(2, "0")}:00`;
const hourWords = (hour) => `${clockTime(hour)}–${clockTime(hour + 1)}`;
const figures = (amount) => amount.toLocaleString("en-GB", amount < 10 ? { maximumFractionDigits: 1 } : { maximumSignificantDigits: 3, maximumFractionDigits: 0, roundingPriority: "lessPrecision" });
const wholePercent = (share) => `${Math.round(100 * share)}%`;
const sharePercent = (share) => `${(100 * share).toLocaleString("en-GB", { maximumSignificantDigits: 2 })}%`;

// A line's hop, one way. Its figures are by step.
class Link {
  constructor(day, row) {
    Object.assign(this, row, { day, lineName: day.lines[row.line].name, name: row.ends.map((end) => day.stations[end]).join(" → ") });
    this.stretch = [row.line, ...[...row.ends].sort((a, b) => a - b)].join();
    this.amounts = row.passengers.map((people, step) => (day.shares ? people : row.trains[step] ? people / row.trains[step] : 0));
    this.isRated = row.capacity !== null && !day.shares;
  }

  colour(step) {
    return this.isRated ? this.day.crowding[this.crowding[step] ?? 0].colour : this.day.plain;
  }

  // The one figure that says most.
  figure(step) {
    if (this.day.shares) return sharePercent(this.amounts[step]);
    return this.isRated ? wholePercent(this.amounts[step] / this.capacity) : figures(this.amounts[step]);
  }

  before(step) {
    const usual = this.usual?.[step] ?? null;
    return usual === null || wholePercent(usual) === this.figure(step) ? "" : `was ${wholePercent(usual)}`;
  }

  brief(step) {
    if (!this.trains[step]) return "no trains";
    return `${this.figure(step)} ${this.day.shares ? "of the day’s journeys" : this.isRated ? "full" : "a train"}`;
  }

  words(step) {
    const trains = this.trains[step];
    if (!trains || this.day.shares) return this.brief(step);
    const load = `${figures(this.amounts[step])} on ${trains > 1 ? `each of ${figures(trains)} trains` : "a train"}`;
    const before = this.before(step) && ` (${this.before(step)})`;
    return this.isRated ? `${this.brief(step)}${before}, ${this.day.crowding[this.crowding[step]].word} · ${load}` : load;
  }
}

const linksOf = (day) => new Map(Object.entries(day.links).map(([number, row]) => [+number, new Link(day, row)]));

// `links` are the two ways, which share a scale.
class StretchChart {
  constructor(links, day, choose) {
    const [{ seats, capacity, isRated }] = links;
    const usual = (link) => (isRated && link.usual ? link.usual.map((each) => each && each * capacity) : []);
    const most = Math.max(...links.flatMap((link) => [...link.amounts, ...usual(link)]));
    const top = 1.04 * Math.max(most, isRated ? capacity : 0) || 1;
    const at = (mark, amount) => (mark.style.setProperty("--at", `${(100 * amount) / top}%`), mark);
    const levels = isRated ? [[seats, `Seats ${figures(seats)}`], [capacity, `Capacity ${figures(capacity)}`]] : [[most, day.shares ? sharePercent(most) : `${figures(most)} a train`]];
    this.day = day;
    this.ways = links.map((link) => {
      const before = usual(link);
      const bars = link.amounts.map((amount, step) => {
        const bar = element("span", "", at(element("i", ""), amount), ...(before[step] ? [at(element("u", ""), before[step])] : []));
        bar.firstChild.style.background = link.colour(step);
        return Object.assign(bar, { title: `${hourWords(day.hours[step])}: ${link.words(step)}`, onclick: () => choose(step) });
      });
      const plot = element("div", "plot", ...bars, ...levels.map(([amount, words]) => at(element("div", "level", element("small", "", words)), amount)));
      const peak = link.amounts.indexOf(Math.max(...link.amounts));
      Object.assign(plot, { role: "img", ariaLabel: `${link.name}, hour by hour. At its busiest, ${hourWords(day.hours[peak])}: ${link.words(peak)}` });
      const words = element("p", "now");
      const ticks = day.hours.map((hour) => element("span", "", day.hours.length < 7 || hour % 3 === 0 ? clockTime(hour).slice(0, 2) : ""));
      return { link, bars, words, root: element("figure", "", element("h4", "", link.name), words, plot, element("div", "ticks", ...ticks)) };
    });
    const marks = links.some((link) => usual(link).some(Boolean)) ? " A dash marks how full it was before." : "";
    const meaning = day.shares ? "Each hour’s share of the day’s journeys." : `Passengers on each train, hour by hour.${marks}`;
    this.root = element("div", "chart", ...this.ways.map((way) => way.root), element("p", "meaning", meaning));
  }

  show(step) {
    for (const { link, bars, words } of this.ways) {
      bars.forEach((bar, each) => bar.classList.toggle("current", each === step));
      words.textContent = `${clockTime(this.day.hours[step])}: ${link.words(step)}`;
    }
  }
}

// The charts of some stretches, with no player.
function mountCharts({ data, parentElement }) {
  const stretches = Map.groupBy(linksOf(data).values(), (link) => link.stretch);
  const charts = [...stretches.values()].map((links) => {
    const chart = new StretchChart(links, data, (step) => chart.show(step));
    chart.show(Math.max(0, data.hours.indexOf(data.hour)));
    const title = element("h3", "", links[0].lineName);
    title.style.setProperty("--model", data.lines[links[0].line].colour);
    return element("div", "", title, chart.root);
  });
  parentElement.querySelector(".charts")?.remove();
  parentElement.append(element("div", "player charts", ...charts));
}

// A table that is sorted by any heading. Its rows may be choosable, by pointer or by keyboard. Cells are only ever text.
export default function ({ data, parentElement, setTriggerValue }) {
  const box = parentElement.querySelector(".rows");
  const state = (parentElement.state ??= {});
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const words = (value, { digits, signed, suffix = "" }) => {
    if (typeof value === "boolean") return value ? "Yes" : "No";
    if (digits === null || typeof value !== "number") return String(value ?? "–");
    const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: signed ? "always" : "auto" };
    return value.toLocaleString("en-GB", options) + suffix;
  };
  const classes = (column) => `${column.digits !== null || column.right ? "right" : ""} ${column.minor || column.beneath ? "minor" : ""}`;
  const cell = (row, column) => {
    const moved = data.columns.filter((each) => each.beneath === column.key && row[each.key]);
    const notes = moved.map((each) => make("small", {}, `${each.label}: ${words(row[each.key], each)}`));
    return make("td", { className: classes(column) }, words(row[column.key], column), ...notes);
  };

  const heading = (column) => {
    const sort = () => {
      Object.assign(state, { way: state.by === column.key ? -state.way : 1, by: column.key });
      draw();
      box.querySelectorAll("th button")[data.columns.indexOf(column)].focus();
    };
    const ariaSort = state.by !== column.key ? null : state.way > 0 ? "ascending" : "descending";
    return make("th", { className: classes(column), title: column.help, ariaSort }, make("button", { onclick: sort }, column.label));
  };

  const line = ([number, row]) => {
    const cells = data.columns.map((column) => cell(row, column));
    if (!data.choosable) return make("tr", {}, ...cells);
    const onkeydown = (event) => {
      const [here, rows] = [event.currentTarget, event.currentTarget.parentElement];
      const next = { ArrowDown: here.nextSibling, ArrowUp: here.previousSibling, Home: rows.firstChild, End: rows.lastChild }[event.key];
      if (next === undefined && !["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      next?.focus();
      // Where a row is only selected, that follows the focus. Where it opens something, it waits for Enter.
      if (next === undefined || data.selected !== null) (next ?? here).click();
    };
    const properties = { tabIndex: -1, ariaSelected: String(number === data.selected), onkeydown, onclick: () => setTriggerValue("row", number + 1) };
    return make("tr", { ...properties, onfocus: () => (state.focused = number), number }, ...cells);
  };

  function draw() {
    const [hadFocus, scrolled] = [parentElement.activeElement?.tagName === "TR", box.scrollTop];
    const rows = [...data.rows.entries()];
    const column = data.columns.find((each) => each.key === state.by);
    // Among numbers, words such as "No route" count as more than any.
    const sortable = (value) => (column.digits !== null && typeof value === "string" ? Number.MAX_VALUE : value);
    const value = ([, row]) => sortable(row[column.sorts_by || column.key]);
    const order = (a, b) => (a === null) - (b === null) || state.way * (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
    if (column) rows.sort((a, b) => order(value(a), value(b)));
    const lines = rows.map(line);
    const head = make("thead", {}, make("tr", {}, ...data.columns.map(heading)));
    box.replaceChildren(make("table", { role: data.choosable ? "grid" : null, ariaLabel: data.label }, head, make("tbody", {}, ...lines)));
    const current = lines.find((each) => each.number === (hadFocus ? state.focused : data.selected)) ?? lines[0];
    if (!current || !data.choosable) return;
    current.tabIndex = 0;
    box.scrollTop = Math.min(Math.max(scrolled, current.offsetTop + current.offsetHeight - box.clientHeight), current.offsetTop - head.offsetHeight);
    if (hadFocus) current.focus({ preventScroll: true });
  }

  box.style.maxHeight = data.height ? `${data.height}px` : "";
  draw();
}

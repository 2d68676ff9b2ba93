// Sorts and filters tables, shows the values of charts, and keeps the reader's place over a reload.
// It writes only text into the page, never markup.
"use strict";

const FEWEST_ROWS_TO_FILTER = 6;
const QUIET_MILLISECONDS = 1500;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A table, and what the reader has done to it.
class View {
  constructor(details) {
    this.id = details.closest("section").id;
    this.details = details;
    this.scroller = details.querySelector(".scroll");
    this.body = details.querySelector("tbody");
    this.rows = [...this.body.rows];
    this.headings = [...details.querySelectorAll("th")];
    this.sorting = { column: 0, direction: 0 };
    this.input = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter the rows" });
    this.count = element("span", { className: "note" });
    this.bar = element("div", { className: "filter" }, this.input, this.count);
    this.input.addEventListener("input", () => this.filter());
    if (this.rows.length >= FEWEST_ROWS_TO_FILTER) this.scroller.before(this.bar);
    this.headings.forEach((heading, column) => {
      heading.append(element("button", { type: "button" }, ...heading.childNodes));
      heading.addEventListener("click", () => {
        const before = this.sorting.column === column ? this.sorting.direction : 0;
        this.sort({ column, direction: { 0: 1, 1: -1 }[before] ?? 0 });
      });
    });
  }

  // A direction of 0 is the query's own order. Nulls come last in both others.
  sort({ column, direction }) {
    const heading = this.headings[column];
    if (!heading) return;
    this.sorting = { column, direction };
    const ranks = heading.dataset.ranks?.split(" ").map(Number);
    const keys = ranks ?? this.rows.map(row => row.cells[column].textContent);
    const compare = ranks ? (one, other) => one - other : new Intl.Collator(undefined, { numeric: true }).compare;
    const order = [...keys.keys()];
    if (direction) order.sort((one, other) => !keys[one] - !keys[other] || direction * compare(keys[one], keys[other]));
    // Taking rows out of a table one by one would take quadratic time.
    this.body.replaceChildren();
    this.body.append(...order.map(at => this.rows[at]));
    for (const other of this.headings) other.removeAttribute("aria-sort");
    if (direction) heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  }

  // Keeps the rows that have every word. A number is also found without its separators.
  filter() {
    const textOf = cell => cell.textContent + (cell.matches(".number") ? " " + cell.textContent.replaceAll(",", "") : "");
    this.texts ??= this.rows.map(row => [...row.cells].map(textOf).join(" ").toLowerCase());
    const words = this.input.value.toLowerCase().split(/\s+/);
    let kept = 0;
    this.rows.forEach((row, at) => {
      const matches = words.every(word => this.texts[at].includes(word));
      row.classList.toggle("filtered", !matches);
      kept += matches;
    });
    this.count.textContent = this.input.value && `${kept.toLocaleString("en")} of ${this.rows.length.toLocaleString("en")}`;
  }

  save() {
    const { scrollLeft, scrollTop } = this.scroller;
    const hasFocus = document.activeElement === this.input;
    return { open: this.details.open, sorting: this.sorting, filter: this.input.value, hasFocus, scrollLeft, scrollTop };
  }

  restore(saved) {
    this.details.open = saved.open;
    if (saved.sorting.direction) this.sort(saved.sorting);
    if (saved.filter) {
      this.scroller.before(this.bar);
      this.input.value = saved.filter;
      this.filter();
    }
    if (saved.hasFocus) this.input.focus({ preventScroll: true });
    this.scroller.scrollTo(saved.scrollLeft, saved.scrollTop);
  }
}

// Moves the cursor of a line chart to the time nearest to `x`, and gives the lines of its tip.
function readLines(chart, x) {
  chart.readings ??= JSON.parse(chart.dataset.readings);
  const box = chart.querySelector(".zero").getBoundingClientRect();
  const distance = ([place]) => Math.abs(box.left + place * box.width - x);
  const [place, time, values] = chart.readings.reduce((best, next) => (distance(next) < distance(best) ? next : best));
  const cursor = chart.querySelector(".cursor");
  for (const end of ["x1", "x2"]) cursor.setAttribute(end, `${place * 100}%`);
  cursor.classList.add("shown");
  const legend = chart.parentNode.querySelectorAll(".legend li");
  const line = (value, at) => {
    const series = legend[at];
    const number = element("b", {}, value);
    return series ? element("div", { className: series.className }, series.textContent, ": ", number) : element("div", {}, number);
  };
  return [time, ...values.flatMap((value, at) => (value === null ? [] : line(value, at)))];
}

function showValues() {
  const tip = element("div", { className: "tip", hidden: true });
  document.body.append(tip);
  const hide = () => {
    tip.hidden = true;
    document.querySelector(".cursor.shown")?.classList.remove("shown");
  };
  const show = ({ target, clientX, clientY }) => {
    hide();
    const shape = target.closest(".lines, figure [title]");
    if (!shape) return;
    if (shape.title) {
      // The browser would show the title as well, later.
      shape.tip = shape.title;
      shape.title = "";
    }
    tip.replaceChildren(...(shape.tip ? [shape.tip] : readLines(shape, clientX)));
    tip.hidden = false;
    tip.style.left = "0";
    const beside = (at, size, room) => `${Math.max(0, at + 14 + size < room ? at + 14 : at - 14 - size)}px`;
    tip.style.top = beside(clientY, tip.offsetHeight, innerHeight);
    tip.style.left = beside(clientX, tip.offsetWidth, document.documentElement.clientWidth);
  };
  for (const type of ["pointermove", "pointerdown"]) document.addEventListener(type, show);
  document.documentElement.addEventListener("mouseleave", hide);
  addEventListener("scroll", hide);
}

// Older browsers print only what is unfolded.
function unfoldForPrint(views) {
  let folded = [];
  addEventListener("beforeprint", () => {
    folded = views.filter(view => !view.details.open);
    for (const view of folded) view.details.open = true;
  });
  addEventListener("afterprint", () => {
    for (const view of folded) view.details.open = false;
  });
}

// The entry of the history outlasts a reload, and needs no permission to store anything.
function follow(views) {
  if (history.state?.views) {
    for (const view of views) if (history.state.views[view.id]) view.restore(history.state.views[view.id]);
    scrollTo(0, history.state.scrollY);
    history.replaceState(null, "");
  }
  const seconds = document.querySelector("meta[name=reload]")?.content;
  if (!seconds) return;
  let lastBusy = -Infinity;
  for (const type of ["pointermove", "pointerdown", "keydown", "wheel", "touchmove"]) {
    addEventListener(type, () => (lastBusy = performance.now()), { passive: true });
  }
  const reload = () => {
    if (performance.now() - lastBusy < QUIET_MILLISECONDS) return setTimeout(reload, QUIET_MILLISECONDS);
    history.replaceState({ scrollY, views: Object.fromEntries(views.map(view => [view.id, view.save()])) }, "");
    location.reload();
  };
  setTimeout(reload, seconds * 1000);
}

const views = [...document.querySelectorAll("details")].map(details => new View(details));
showValues();
unfoldForPrint(views);
follow(views);

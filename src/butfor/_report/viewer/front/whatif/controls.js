// For each kind of column: the control that holds its value, and the chart beside it.

import { fill, h } from "../dom.js";
import { drawBars, drawLine } from "./curve.js";
import { axis, parsed, withUnit, written } from "./numbers.js";

const MOST_POINTS = 40;
const MOST_BARS = 60;
const MOST_NAMED_BARS = 5;
const DIGITS_COMPUTED = 4;

/**
 * @typedef {object} Control
 * @property {HTMLInputElement | HTMLSelectElement} box
 * @property {HTMLElement} entry The box with its unit.
 * @property {HTMLElement} [chart]
 * @property {(value: Cell) => string} text
 * @property {(value: Cell) => void} set Show a value that the reader did not type.
 * @property {() => Cell[]} sweep The values to score for the chart.
 * @property {(standing: Standing, curve: Curve, swept: Cell[], now: Cell) => void} [draw]
 */

/**
 * @typedef {object} Listener
 * @property {(value: Cell) => void} edit
 * @property {(fault: string) => void} refuse
 */

/**
 * @param {Column} column
 * @param {Cell} recorded
 * @param {Listener} listener
 * @returns {Control}
 */
export function controlFor(column, recorded, listener) {
  if (column.kind === "number") return numberControl(column, recorded, listener);
  if (column.kind === "category") return levelControl(column, recorded, listener);
  const box = h("input", { autocomplete: "off" });
  box.addEventListener("input", () => {
    const isNumber = typeof recorded === "number" && Number.isSafeInteger(Number(box.value));
    listener.edit(box.value ? (isNumber ? Number(box.value) : box.value) : null);
  });
  const text = (/** @type {Cell} */ value) => `${value ?? ""}`;
  /** @param {Cell} value */
  function set(value) {
    box.value = text(value);
  }
  return { box, entry: h("div", { class: "entry" }, box), text, set, sweep: () => [] };
}

/**
 * @param {NumberColumn} column
 * @param {HTMLInputElement} box
 */
export function withUnits({ prefix, suffix }, box) {
  const unit = (/** @type {string} */ text) => text && h("span", { class: "quiet" }, text.trim());
  return h("div", { class: "entry" }, unit(prefix), box, unit(suffix));
}

/**
 * @param {string[]} enough The values that would each be enough.
 * @param {Standing} standing
 */
function reading(enough, { accepted }) {
  const some = enough.length > 2 ? `${enough[0]} and ${enough.at(-1)}` : enough.join(" and ");
  if (!enough.length) return "No value that was tried is enough by itself.";
  const where = `${enough.length} of the values tried${enough.length > 2 ? ", such as" : ":"}`;
  return `${accepted ? "Still enough" : "Enough by itself"} at ${where} ${some}.`;
}

/**
 * @param {NumberColumn} column
 * @param {Cell} recorded
 * @param {Listener} listener
 * @returns {Control}
 */
function numberControl(column, recorded, { edit, refuse }) {
  const box = h("input", {
    autocomplete: "off",
    inputmode: column.low < 0 || column.levels.length ? null : "decimal",
    placeholder: "not on record",
    readonly: column.computed,
  });
  const slider = h("input", { type: "range", min: 0, "aria-label": `${column.label}, slider` });
  const [plot, ends] = [
    h("div", { class: "plot", role: "img" }),
    h("div", { class: "axis quiet" }),
  ];
  /** @param {Cell} value */
  const code = (value) => column.levels.find((level) => level.value === value);
  /** @param {Cell} value */
  const amount = (value) => (typeof value === "number" && !code(value) ? [value] : []);
  /** @param {Cell} value */
  const text = (value) =>
    code(value)?.label ??
    (typeof value === "number" ? withUnit(column, value) : `${value ?? "not on record"}`);
  let scale = axis(column, []);

  /** @param {Cell} value */
  function slideTo(value) {
    scale = axis(column, [...amount(recorded), ...amount(value)]);
    slider.max = `${scale.steps}`;
    slider.value = `${Math.round(scale.place(amount(value)[0] ?? scale.at(0)))}`;
    slider.ariaValueText = text(value);
    slider.classList.toggle("unset", !amount(value).length);
    fill(ends, h("span", {}, text(scale.at(0))), h("span", {}, text(scale.at(scale.steps))));
  }

  /** @param {Cell} value */
  function write(value) {
    const digits = column.derived ? DIGITS_COMPUTED : undefined;
    box.value = typeof value === "number" ? written(column, value, digits) : `${value ?? ""}`;
  }

  box.addEventListener("input", () => {
    const value = box.value.trim() ? parsed(column, box.value) : null;
    if (Number.isNaN(value) || (value === null && !column.missing && recorded !== null)) {
      return refuse(`Type a number, such as ${written(column, scale.at(scale.steps >> 1))}.`);
    }
    slideTo(value);
    edit(value);
  });
  slider.addEventListener("input", () => {
    const value = scale.at(slider.valueAsNumber);
    write(value);
    slider.classList.remove("unset");
    slider.ariaValueText = text(value);
    edit(value);
  });
  return {
    box,
    entry: withUnits(column, box),
    chart: column.derived ? undefined : h("div", { class: "chart" }, plot, slider, ends),
    text,
    set(value) {
      write(value);
      slideTo(value);
    },
    sweep() {
      const gaps = Math.min(MOST_POINTS, scale.steps);
      const places = Array.from({ length: gaps + 1 }, (_, at) => (at * scale.steps) / gaps);
      return places.map((place) => scale.at(Math.round(place))).filter((value) => !code(value));
    },
    draw(standing, curve, swept, now) {
      const along = (/** @type {Cell} */ value) => scale.place(Number(value)) / scale.steps;
      drawLine(plot, standing, curve, swept.map(along), amount(now).length ? along(now) : null);
      plot.ariaLabel = reading(swept.filter((_, at) => curve.accepted[at]).map(text), standing);
    },
  };
}

/**
 * @param {Column} column
 * @param {Cell} recorded
 * @param {Listener} listener
 * @returns {Control}
 */
function levelControl(column, recorded, { edit }) {
  const levels = column.levels.map(({ value, label }) => ({ value, label }));
  const swept = levels.map(({ value }) => value);
  const box = h("select", { disabled: column.computed });
  /**
   * A value that the data lacks joins the list.
   * @param {Cell} value
   */
  function place(value) {
    const isFlag = (/** @type {Cell} */ each) => typeof each === "boolean";
    const at = levels.findIndex(
      ({ value: own }) => own === value || (isFlag(own) && value === Number(own)),
    );
    if (at >= 0) return at;
    levels.push({ value, label: `${value ?? "not on record"}` });
    box.append(h("option", {}, levels.at(-1)?.label));
    return levels.length - 1;
  }
  fill(
    box,
    levels.map(({ label }) => h("option", {}, label)),
  );
  for (const value of column.missing ? [recorded, null] : [recorded]) place(value);
  const choose = () => edit(levels[box.selectedIndex]?.value ?? null);
  box.addEventListener("change", choose);
  const plot = h("div", { class: "plot levels", role: "img" });
  plot.addEventListener("click", ({ target }) => {
    const { level } = /** @type {HTMLElement} */ (target).dataset;
    if (level === undefined) return;
    box.selectedIndex = Number(level);
    choose();
  });
  const labels = column.levels.map(({ label }) => label);
  const names =
    labels.length > MOST_NAMED_BARS
      ? [h("span", {}, `${labels.length} values, in the list's order`)]
      : labels.map((label) => h("span", { title: label }, label));
  const under = h("div", { class: "names quiet", "aria-hidden": "true" }, names);
  const hasChart = !column.derived && labels.length <= MOST_BARS;
  return {
    box,
    entry: h("div", { class: "entry" }, box),
    chart: hasChart ? h("div", { class: "chart" }, plot, under) : undefined,
    text: (value) => levels[place(value)]?.label ?? "",
    set(value) {
      box.selectedIndex = place(value);
    },
    sweep: () => swept,
    draw(standing, curve, _, now) {
      drawBars(plot, standing, curve, labels, place(now));
      const enough = labels.filter((_, at) => curve.accepted[at]);
      plot.ariaLabel = reading(enough, standing);
    },
  };
}

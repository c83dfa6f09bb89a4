// What one person can and cannot do with a column: its controls, and the request that they make.

import { h } from "../dom.js";
import { withUnits } from "./controls.js";
import { parsed, withUnit, written } from "./numbers.js";

const WAYS = { "": "Up or down", only_increase: "Only up", only_decrease: "Only down" };
const HARDNESS = { "": "As usual", 3: "Harder (3 times)", 10: "Much harder (10 times)" };

/**
 * @param {string} label
 * @param {Record<string, string>} options
 * @param {string | number | undefined} chosen
 * @param {(key: string) => void} choose
 */
export function menu(label, options, chosen, choose) {
  const items = Object.entries(options)
    .sort(([left], [right]) => Number(right === "") - Number(left === ""))
    .map(([value, text]) => h("option", { value, selected: value === `${chosen ?? ""}` }, text));
  const select = h("select", { "aria-label": label, change: () => choose(select.value) }, items);
  return h("label", { class: "labelled" }, h("span", { class: "label" }, label), select);
}

/**
 * The controls besides "Cannot change". They write into `limits`.
 * @param {Column} column
 * @param {ColumnLimits} limits
 * @param {(fault?: string) => void} changed
 */
export function limitControls(column, limits, changed) {
  const hardness = menu("How hard to change", HARDNESS, limits.harder, (key) => {
    limits.harder = Number(key) || undefined;
    changed();
  });
  const own =
    column.kind === "number" ? range(column, limits, changed) : [levels(column, limits, changed)];
  const label = `Limits on ${column.label}`;
  return h("div", { class: "limits", role: "group", "aria-label": label }, own, hardness);
}

/**
 * @param {NumberColumn} column
 * @param {ColumnLimits} limits
 * @param {(fault?: string) => void} changed
 */
function range(column, limits, changed) {
  const way = menu("Direction", WAYS, limits.way, (key) => {
    limits.way = /** @type {ColumnLimits["way"]} */ (key || undefined);
    changed();
  });
  const boxes = [limits.low, limits.high].map((end) =>
    h("input", {
      value: end === undefined ? "" : written(column, end),
      autocomplete: "off",
      placeholder: "any",
      input: read,
    }),
  );
  function read() {
    const [low, high] = boxes.map(({ value }) =>
      value.trim() ? parsed(column, value) : undefined,
    );
    if (Number.isNaN(low) || Number.isNaN(high)) return changed("Type a limit as a number.");
    if (Number(low) > Number(high)) return changed("The lowest value is above the highest.");
    Object.assign(limits, { low, high });
    changed();
  }
  const ends = boxes.map((box, at) => {
    const label = h("span", { class: "label" }, at ? "Highest" : "Lowest");
    return h("label", { class: "labelled" }, label, withUnits(column, box));
  });
  return [way, ...ends];
}

/**
 * @param {Column} column
 * @param {ColumnLimits} limits
 * @param {(fault?: string) => void} changed
 */
function levels(column, limits, changed) {
  const open = column.levels.filter((level) => level.open);
  const boxes = open.map(({ value }) =>
    h("input", { type: "checkbox", checked: limits.allowed?.includes(value) ?? true, change }),
  );
  function change() {
    const allowed = open.filter((_, at) => boxes[at]?.checked).map(({ value }) => value);
    limits.allowed = allowed.length < open.length ? allowed : undefined;
    changed();
  }
  const ticks = open.map(({ label }, at) => h("label", { class: "tick" }, boxes[at], label));
  return h("fieldset", {}, h("legend", { class: "label" }, "Can become"), ticks);
}

/**
 * The limits in a few words, for when their controls are folded away.
 * @param {Column} column
 * @param {ColumnLimits} limits
 */
export function limitWords(column, { way, low, high, allowed, harder }) {
  /** @type {(words: string, end?: number) => string | false} */
  const bound = (words, end) =>
    end !== undefined && column.kind === "number" && `${words} ${withUnit(column, end)}`;
  const open = column.levels.filter((level) => level.open).length;
  const parts = [
    way && WAYS[way].toLowerCase(),
    bound("at least", low),
    bound("at most", high),
    allowed && `${allowed.length} of ${open} values`,
    harder && `${harder} times harder`,
  ];
  return parts.filter(Boolean).join(", ");
}

/**
 * The `constraints` of a request.
 * @param {Column[]} columns
 * @param {Settings} settings
 */
export function constraints(columns, { limits, most }) {
  /** @type {Record<"fixed" | "only_increase" | "only_decrease", string[]>} */
  const lists = { fixed: [], only_increase: [], only_decrease: [] };
  const [ranges, allowed, costs] = [new Map(), new Map(), new Map()];
  for (const { name, cost } of columns) {
    const own = limits[name] ?? {};
    if (own.fixed || own.allowed?.length === 0) {
      lists.fixed.push(name);
      continue;
    }
    if (own.way) lists[own.way].push(name);
    if ((own.low ?? own.high) !== undefined) ranges.set(name, [own.low ?? null, own.high ?? null]);
    if (own.allowed) allowed.set(name, own.allowed);
    if (own.harder) costs.set(name, own.harder * cost);
  }
  return {
    ...lists,
    ranges: Object.fromEntries(ranges),
    allowed: Object.fromEntries(allowed),
    costs: Object.fromEntries(costs),
    max_changes: most ?? null,
  };
}

/**
 * Take away one limit that `constraints` made.
 * @param {Settings} settings
 * @param {Relaxation} limit
 */
export function lift(settings, { rule, column }) {
  const own = settings.limits[column ?? ""] ?? {};
  if (rule === "max_changes") settings.most = undefined;
  else if (rule === "ranges") own.low = own.high = undefined;
  else if (rule === "allowed" || (rule === "fixed" && !own.fixed)) own.allowed = undefined;
  else if (rule === "fixed") own.fixed = undefined;
  else own.way = undefined;
}

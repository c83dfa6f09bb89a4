// Charts, drawn with boxes and sized by custom properties. Each is also said in words.

import { count, h, percent } from "../dom.js";
import { card } from "./labels.js";

const FIRST_BARS = 8;

/**
 * @param {number} from
 * @param {number} to
 * @param {string} kind
 */
function span(from, to, kind) {
  const style = { "--from": percent(Math.min(from, to)), "--size": percent(Math.abs(to - from)) };
  return h("span", { class: kind, style });
}

/**
 * A button that the list of cases takes as a filter.
 * @param {Bar} bar
 * @param {string} kind
 * @param {Node[]} content
 */
function toggle({ key }, kind, ...content) {
  const id = `filter-${encodeURIComponent(key)}`;
  return h("button", { id, class: kind, type: "button", "data-filter": key }, content);
}

/** @param {Chart} chart */
export function tiles({ title, bars }) {
  const buttons = bars.map((bar) =>
    toggle(
      bar,
      `tile ${bar.key.split(":")[1]}`,
      h("b", {}, bar.figure),
      h("span", {}, bar.name),
      h("span", { class: "track" }, span(0, bar.length, "fill")),
    ),
  );
  return h("div", { class: "tiles", role: "group", "aria-label": title }, buttons);
}

/** @param {Chart} chart */
export function barChart({ title, caption, reading, bars, omitted }) {
  const rows = bars.map((bar) =>
    toggle(
      bar,
      "bar",
      h("b", {}, bar.name),
      h("span", { class: "figure" }, bar.figure),
      h(
        "span",
        { class: "track" },
        span(0, bar.length, "fill"),
        bar.interval && span(...bar.interval, "whisker"),
      ),
      h("span", { class: "quiet" }, bar.detail),
    ),
  );
  const rest = rows.splice(rows.length > FIRST_BARS + 2 ? FIRST_BARS : rows.length);
  const unlisted =
    omitted > 0 && h("p", { class: "quiet" }, `Search for the other ${count(omitted)}.`);
  return card(
    title,
    h("p", { class: "quiet" }, `${caption} ${reading}`),
    rows,
    rest.length > 0 && h("details", {}, h("summary", {}, `${rest.length} more`), rest, unlisted),
  );
}

/**
 * A score on its scale, where the goal is shaded. With `from`, the move from that score.
 * @param {Scale} scale
 * @param {Score} score
 * @param {Score | null} [from]
 */
export function gauge({ low, high, goal }, score, from) {
  const label = from ? `From ${from.text} to ${score.text}` : `Now ${score.text}`;
  return h(
    "div",
    { class: "gauge", role: "img", "aria-label": label },
    h("span", { class: "quiet" }, low),
    h(
      "span",
      { class: "track" },
      goal && span(...goal, "goal"),
      from && [span(from.at, score.at, "move"), span(from.at, from.at, "dot was")],
      span(score.at, score.at, "dot"),
    ),
    h("span", { class: "quiet" }, high),
  );
}

/** @param {Samples} samples */
export function histogram({ caption, bins, low, high }) {
  const columns = bins.map((share) => h("span", { style: { "--size": percent(share) } }));
  return h(
    "figure",
    {},
    h("div", { class: "histogram" }, columns),
    h("div", { class: "axis quiet" }, h("span", {}, low), h("span", {}, high)),
    h("figcaption", { class: "quiet" }, caption),
  );
}

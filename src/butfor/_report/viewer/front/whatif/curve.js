// What the score would be at each value of one column, with the rest of the form as it is.

import { fill, h, percent } from "../dom.js";

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  return element;
}

/**
 * @param {Standing} standing
 * @param {number} score
 */
function height({ ends: [low, high] }, score) {
  return Math.min(1, Math.max(0, (score - low) / (high - low)));
}

/** @param {Standing} standing */
function band({ scale: { goal } }) {
  const style = goal && { "--from": percent(goal[0]), "--size": percent(goal[1] - goal[0]) };
  return style && h("span", { class: "band", style });
}

/**
 * @param {HTMLElement} plot
 * @param {Standing} standing
 * @param {Curve} curve
 * @param {number[]} places Each score's place along the plot, from 0 to 1.
 * @param {number | null} own The place of the value in the form.
 */
export function drawLine(plot, standing, { scores, accepted }, places, own) {
  const points = scores.map((score, at) => ({
    x: places[at] ?? 0,
    y: height(standing, score),
    isAccepted: accepted[at],
  }));
  const now = own === null ? [] : [{ x: own, y: standing.score.at, isAccepted: standing.accepted }];
  const all = [...points, ...now].sort((left, right) => left.x - right.x);
  /** @param {(at: number) => unknown} isJoined */
  const path = (isJoined) =>
    all.map(({ x, y }, at) => `${at && isJoined(at) ? "L" : "M"}${x} ${1 - y}`).join("");
  const svg = shape("svg", {
    viewBox: "0 0 1 1",
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  });
  const enough = path((at) => all[at]?.isAccepted && all[at - 1]?.isAccepted);
  svg.append(shape("path", { d: path(() => true) }), shape("path", { d: enough, class: "enough" }));
  const dots = now.map(({ x, y }) =>
    h("span", { class: "now", style: { "--x": percent(x), "--y": percent(y) } }),
  );
  fill(plot, band(standing), svg, dots);
}

/**
 * @param {HTMLElement} plot
 * @param {Standing} standing
 * @param {Curve} curve
 * @param {string[]} labels
 * @param {number} own The position of the level in the form.
 */
export function drawBars(plot, standing, { scores, accepted }, labels, own) {
  const bars = scores.map((score, at) =>
    h("span", {
      class: `level${accepted[at] ? " enough" : ""}${at === own ? " own" : ""}`,
      title: labels[at],
      "data-level": at,
      style: { "--size": percent(height(standing, score)) },
    }),
  );
  fill(plot, band(standing), bars);
}

// The score against its cut-off. It stays in sight while the form scrolls.

import { fill, h } from "../dom.js";
import { gauge } from "../parts/charts.js";

/** @param {() => void} toAdvice */
export function meter(toAdvice) {
  const [reading, scale] = [h("div", { class: "reading", role: "status" }), h("div")];
  const jump = h("button", { type: "button", class: "onward", click: toAdvice }, "Advice");
  const node = h("section", { class: "meter card", "aria-label": "Score" }, reading, scale, jump);
  fill(reading, h("span", { class: "quiet" }, "Scoring…"));
  return {
    node,
    /**
     * @param {Standing} standing
     * @param {Score | null} [recorded] The score of the values on record, where the form has others.
     */
    show({ score, accepted, verdict, measure, aim, scale: range }, recorded) {
      const beside = [measure, aim, recorded && `on record ${recorded.text}`].filter(Boolean);
      fill(
        reading,
        h("b", { class: "figure" }, score.text),
        h("span", { class: `badge ${accepted ? "found" : "failed"}` }, verdict),
        h("span", { class: "quiet" }, beside.join(" · ")),
      );
      fill(scale, gauge(range, score, recorded), h("p", { class: "quiet" }, range.caption));
      scale.hidden = false;
    },
    /** @param {string} why */
    blank(why) {
      fill(reading, h("b", { class: "figure" }, "–"), h("span", { class: "fault" }, why));
      scale.hidden = true;
    },
  };
}

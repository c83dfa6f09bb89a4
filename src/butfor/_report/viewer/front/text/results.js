// What a search found, and the outputs before and after an edit.

import { h, percent, plural } from "../dom.js";
import { gauge, histogram } from "../parts/charts.js";
import { badge, card, marked, notes } from "../parts/labels.js";

const FIRST_OUTPUTS = 5;
/** Characters. A longer edit would push the outputs out of sight. */
const LONGEST_OPEN = 700;

/**
 * @param {Findings} found
 * @param {string} cost
 * @param {{ show(at: number): void, use(at: number): void, download(): void }} actions
 */
export function findingsCard({ case: found, cached }, cost, { show, use, download }) {
  const { answers, miss } = found;
  /** @type {(words: string, click: () => void, name?: string) => Node} */
  const button = (words, click, name) =>
    h("button", { type: "button", click, "aria-label": name && `${words}: ${name}` }, words);
  /** @param {Answer} answer */
  const worded = ({ instruction, effect, remarks }) => [
    h("p", { class: "lead" }, marked(instruction)),
    ...[effect, ...remarks].map((line) => h("p", { class: "quiet" }, line)),
  ];
  const items = answers.map((answer, at) => {
    const name = `option ${at + 1}`;
    return h(
      "li",
      { class: "answer" },
      answers.length > 1 &&
        h("h3", {}, at > 0 && h("span", { class: "or" }, "or "), `Option ${at + 1}`),
      worded(answer),
      h(
        "div",
        { class: "row" },
        button("Show before and after", () => show(at), name),
        button("Edit from here", () => use(at), name),
      ),
    );
  });
  return card(
    "What the search found",
    h("p", {}, badge(found), " ", [found.headline, found.why].filter(Boolean).join(" ")),
    answers.length > 1 && h("p", { class: "quiet" }, "Any one of these is enough."),
    items.length > 0 && h("ol", { class: "options" }, items),
    miss && h("div", { class: "answer" }, h("h3", {}, "Closest miss, not an answer"), worded(miss)),
    found.claims.map((claim) => h("p", { class: "claim" }, claim)),
    notes(found.notes),
    h(
      "div",
      { class: "row spread" },
      h(
        "p",
        { class: "quiet" },
        `Used ${cost}`,
        cached > 0 && `; ${plural(cached, "sample")} came from the cache`,
        ".",
      ),
      button("Download the result", download),
    ),
  );
}

/**
 * @param {BeforeAndAfter} view
 * @param {string} origin Where the figures come from.
 */
export function comparisonCard({ sides, scale, notes: shared }, origin) {
  const isPair = sides.length > 1;
  const columns = sides.map((side, at) =>
    h(
      "div",
      { class: "side" },
      h(
        "div",
        { class: "row" },
        h("h3", {}, isPair ? ["Before", "After"][at] : "As it is"),
        side.verdict && h("span", { class: `badge ${side.verdict[1]}` }, side.verdict[0]),
      ),
      h("div", {}, edit(side.edit ?? [])),
      h("div", {}, h("p", {}, side.lead), scale && side.score && gauge(scale, side.score)),
      h("div", {}, chances(side.chances), side.samples && histogram(side.samples)),
      h(
        "div",
        {},
        side.reasoning && [
          h("p", { class: "label" }, "Reasoning"),
          h("p", { class: "text" }, side.reasoning),
        ],
        side.samples && outputs(side.samples.outputs),
        notes(side.notes),
      ),
    ),
  );
  const hasChances = sides.some((side) => side.chances.length);
  const reading = scale?.caption ?? (hasChances && "A longer bar is a likelier label.");
  return card(
    isPair ? "Before and after" : "What the model does",
    h("p", { class: "quiet" }, [origin, ...shared, reading].filter(Boolean).join(" ")),
    h("div", { class: "sides" }, columns),
  );
}

/** @param {Piece[]} pieces */
function edit(pieces) {
  const length = pieces.reduce((sum, [text]) => sum + text.length, 0);
  const text = length > 0 && h("p", { class: "text" }, marked(pieces));
  return length > LONGEST_OPEN ? h("details", {}, h("summary", {}, "What differs"), text) : text;
}

/** @param {TriedSide["chances"]} all */
function chances(all) {
  return all.map(([label, text, share]) =>
    h(
      "div",
      { class: "chance" },
      h("span", {}, label),
      h("b", {}, text),
      h(
        "span",
        { class: "track" },
        h("span", { class: "fill", style: { "--from": "0", "--size": percent(share) } }),
      ),
    ),
  );
}

/**
 * The first few span the scores, so a trait in half of the outputs is in about half of them.
 * @param {Samples["outputs"]} all The highest score first.
 */
function outputs(all) {
  const step = (all.length - 1) / (FIRST_OUTPUTS - 1);
  const first = new Set(Array.from({ length: FIRST_OUTPUTS }, (_, at) => Math.round(at * step)));
  /** @param {Samples["outputs"]} some */
  const list = (some) =>
    h(
      "ul",
      { class: "outputs" },
      some.map(([score, output]) =>
        h("li", {}, h("span", { class: "score" }, score || "none"), h("blockquote", {}, output)),
      ),
    );
  const rest = all.filter((_, at) => !first.has(at));
  return h(
    "div",
    {},
    h("p", { class: "label" }, "Outputs, with their scores"),
    list(all.filter((_, at) => first.has(at))),
    rest.length > 0 && h("details", {}, h("summary", {}, `The other ${rest.length}`), list(rest)),
  );
}

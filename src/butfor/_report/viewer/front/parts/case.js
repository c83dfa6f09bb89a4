// One result in full: where it stands, its answers as alternatives, and its input.

import { h } from "../dom.js";
import { gauge, histogram } from "./charts.js";
import { card, marked, notes } from "./labels.js";

/**
 * @param {Case} found
 * @param {string[]} [shared] The notes that the whole run has, which `found` leaves out.
 * @param {(answer: Answer, position: number) => Node} [action] A control for each answer.
 */
export function caseBody(found, shared = [], action) {
  const { scale, score, reasons } = found;
  const standing = card(
    "Where it stands",
    h("p", { class: "lead" }, [found.headline, found.why].filter(Boolean).join(" ")),
    scale && score && [gauge(scale, score), h("p", { class: "quiet" }, scale.caption)],
    !found.answers.length && claims(found),
    notes([...found.notes, ...shared]),
  );
  const causes = reasons.map(([text, prospect]) =>
    h("li", {}, text, " ", h("span", { class: "quiet" }, `(${prospect})`)),
  );
  const given = found.values.length ? values(found) : found.texts.length > 0 && input(found);
  return h(
    "div",
    { class: "case" },
    found.drawing && drawing(found.drawing),
    h("div", { class: "stack" }, standing, answers(found, action)),
    h(
      "div",
      { class: "stack" },
      given,
      causes.length > 0 && card("Main reasons", h("ol", {}, causes)),
    ),
  );
}

/**
 * As an image, in which nothing can run.
 * @param {string} svg
 */
function drawing(svg) {
  const [, alt = "A drawing"] = /aria-label="([^"]*)"/.exec(svg) ?? [];
  const image = h("img", { alt, src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  const hint = h("figcaption", { class: "quiet" }, "Scroll sideways for the rest of the drawing.");
  return h(
    "figure",
    { class: "card drawing" },
    h("div", { tabindex: 0, role: "group", "aria-label": "Drawing" }, image),
    hint,
  );
}

/** @param {Case} found */
function claims(found) {
  return found.claims.map((claim, at) => h("p", { class: at ? "quiet" : "claim" }, claim));
}

/**
 * @param {Case} found
 * @param {(answer: Answer, position: number) => Node} [action]
 */
function answers(found, action) {
  const { answers: all, miss } = found;
  if (!all.length) return miss && card("Closest miss, not an answer", answer(found, miss));
  const items = all.map((each, at) =>
    h(
      "li",
      {},
      all.length > 1 &&
        h("h3", {}, at > 0 && h("span", { class: "or" }, "or "), `Option ${at + 1}`),
      answer(found, each),
      action?.(each, at),
    ),
  );
  return card(
    all.length > 1 ? `${all.length} alternatives` : "What would change it",
    all.length > 1 && h("p", { class: "quiet" }, "Any one of these is enough. They are not steps."),
    h("ol", { class: "options" }, items),
    claims(found),
  );
}

/**
 * @param {Case} found
 * @param {Answer} answer
 */
function answer(
  { scale, score: from },
  { instruction, effect, remarks, score, edit, reasoning, samples },
) {
  return h(
    "div",
    { class: "answer" },
    h("p", { class: "lead" }, marked(instruction)),
    scale && score && gauge(scale, score, from),
    h("p", { class: "quiet" }, effect),
    remarks.map((remark) => h("p", { class: "quiet" }, remark)),
    edit &&
      h(
        "div",
        { class: "pair" },
        passage("Before", marked(edit.before), "before"),
        passage("After", marked(edit.after), "after"),
      ),
    edit?.whole && h("details", {}, h("summary", {}, "The whole edited input"), text(edit.whole)),
    reasoning && passage("Reasoning after the change", reasoning),
    samples && outputs("Outputs after the change", samples),
  );
}

/** @param {Case} found */
function input({ texts, reasoning, samples }) {
  return card(
    "The input",
    texts.map(([role, pieces]) => passage(role, marked(pieces))),
    texts.some(([, pieces]) => pieces.some(([, mark]) => mark)) &&
      h("p", { class: "quiet" }, "The highlighted parts are those that an answer changes."),
    reasoning && passage("Reasoning", reasoning),
    samples && outputs("Its outputs", samples),
  );
}

/** @param {import("../dom.js").Child} content */
function text(content) {
  return h("p", { class: "text" }, content);
}

/**
 * @param {string} label
 * @param {import("../dom.js").Child} content
 * @param {string} [kind]
 */
function passage(label, content, kind) {
  return h("div", { class: kind }, label && h("p", { class: "label" }, label), text(content));
}

/**
 * @param {string} label
 * @param {Samples} samples
 */
function outputs(label, samples) {
  const quotes = samples.outputs.map(([score, output]) =>
    h("li", {}, h("span", { class: "score" }, score), h("blockquote", {}, output)),
  );
  return h(
    "div",
    {},
    h("p", { class: "label" }, label),
    h("div", { class: "samples" }, histogram(samples), h("ul", { class: "outputs" }, quotes)),
  );
}

/**
 * A narrow card has no room for a column an option, and lists the options under the value.
 * @param {Case} found
 */
function values({ values: rows }) {
  const options = rows[0]?.[2] ?? [];
  /** @param {number} at */
  const name = (at) => (options.length > 1 ? `Option ${at + 1}` : "After");
  /** @param {string} words */
  const heading = (words) => h("th", { scope: "col" }, words);
  const body = rows.map(([label, now, after]) =>
    h(
      "tr",
      { class: after.some(Boolean) && "changed" },
      h("th", { scope: "row" }, label),
      h("td", {}, now),
      after.map((value, at) => h("td", { "data-option": name(at) }, value && h("ins", {}, value))),
    ),
  );
  const head = h(
    "tr",
    {},
    heading("Column"),
    heading("Now"),
    options.map((_, at) => heading(name(at))),
  );
  return card(
    "Current values",
    h(
      "table",
      {
        class: `values options-${options.length > 5 ? "many" : options.length > 2 ? "some" : "few"}`,
      },
      h("thead", {}, head),
      h("tbody", {}, body),
    ),
  );
}

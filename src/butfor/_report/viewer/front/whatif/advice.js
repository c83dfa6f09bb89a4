// A result beside the form: answers to try, or the proof that there is none and a limit to relax.

import { h, plural } from "../dom.js";
import { gauge } from "../parts/charts.js";
import { marked, notes } from "../parts/labels.js";

/**
 * @param {Case} found
 * @param {(position: number) => void} apply
 */
export function adviceBody(found, apply) {
  const { answers, scale, miss } = found;
  const options = answers.map((answer, at) =>
    h(
      "li",
      {},
      h(
        "div",
        { class: "row" },
        h("h3", {}, at > 0 && h("span", { class: "or" }, "or "), `Option ${at + 1}`),
        h(
          "button",
          {
            type: "button",
            class: "apply",
            "aria-label": `Apply option ${at + 1}`,
            "aria-pressed": "false",
            click: () => apply(at),
          },
          "Apply",
        ),
      ),
      h(
        "div",
        { class: "answer" },
        h("p", {}, marked(answer.instruction)),
        scale && answer.score && gauge(scale, answer.score, found.score),
        h("p", { class: "quiet" }, [`${answer.effect}.`, ...answer.remarks].join(" ")),
      ),
    ),
  );
  const [claim, ...assumed] = found.claims;
  const kind = answers.length ? "claim" : "claim none";
  const proof = claim && [
    h("p", { class: kind }, claim),
    h("details", {}, h("summary", {}, "What the proof assumes"), quiet(assumed.join(" "))),
  ];
  if (found.status === "nothing_to_explain") return [h("p", {}, "Nothing needs to change.")];
  if (answers.length) {
    const each = answers.length > 1 ? "Any one of these is enough. " : "";
    const checked = quiet(`${each}The model has accepted ${each ? "each" : "this"}.`);
    return [checked, h("ol", { class: "options" }, options), ...(proof || [])];
  }
  const unproved = h("p", { class: kind }, "No answer was found. That is not a proof of none.");
  const nearest = miss && [h("b", {}, "Closest miss: "), ...marked(miss.instruction), ". "];
  return [
    proof ? proof[0] : unproved,
    quiet(found.why),
    nearest && h("p", { class: "quiet" }, nearest, `${miss.effect}.`),
    proof?.[1],
  ];
}

/** @param {string} text */
function quiet(text) {
  return h("p", { class: "quiet" }, text);
}

/**
 * @param {Case} found
 * @param {string[]} told The notes that stand elsewhere on the screen.
 */
export function reasonsAndNotes(found, told) {
  const causes = found.reasons.map(([text, prospect]) =>
    h("li", {}, text, " ", h("span", { class: "quiet" }, `(${prospect})`)),
  );
  return [
    causes.length > 0 && h("h3", { class: "part" }, "Main reasons"),
    causes.length > 0 && h("ol", { class: "reasons" }, causes),
    notes(found.notes.filter((note) => !told.includes(note))),
  ];
}

/**
 * @param {Relaxation[]} limits
 * @param {(limit: Relaxation) => void} lift
 */
export function relaxationBody(limits, lift) {
  /** @param {Relaxation["verdict"]} verdict */
  const judged = (verdict) => limits.filter((limit) => limit.verdict === verdict);
  const items = judged("enough").map((limit) =>
    h(
      "li",
      {},
      h(
        "div",
        { class: "row" },
        h("b", {}, limit.text),
        limit.standing
          ? h("span", { class: "badge" }, "a rule for everyone")
          : h(
              "button",
              { type: "button", "aria-label": `Lift: ${limit.text}`, click: () => lift(limit) },
              "Lift",
            ),
      ),
      h("p", {}, "Without it: ", marked(limit.words ?? []), "."),
    ),
  );
  /** @type {(verdict: Relaxation["verdict"], words: string) => HTMLElement | false} */
  const rest = (verdict, words) => {
    const texts = judged(verdict).map(({ text }) => h("li", {}, text));
    const summary = h("summary", {}, `${plural(texts.length, "limit")} ${words}`);
    return texts.length > 0 && h("details", {}, summary, h("ul", { class: "reasons" }, texts));
  };
  if (!limits.length) return [];
  return [
    h("h3", { class: "part" }, "Which limit to relax"),
    quiet(items.length ? "Lifting one is enough." : "No single limit that was tried is enough."),
    items.length > 0 && h("ul", { class: "options" }, items),
    rest("impossible", "proved not to be enough alone"),
    rest("not_found", "without which no answer was found"),
    rest("not_tried", "not tried"),
  ];
}

// A result beside the form: answers to try, or the proof that there is none and a limit to relax.

import { h, plural } from "../dom.js";
import { gauge } from "../parts/charts.js";
import { marked, notes } from "../parts/labels.js";

/**
 * @param {Explained} explained
 * @param {(position: number) => void} apply
 */
export function adviceBody({ proof, words: { case: found } }, apply) {
  const isProved = proof?.kind === "impossible";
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
  const grounds = [found.why, ...assumed].filter(Boolean).map(quiet);
  const basis = h("details", {}, h("summary", {}, "What the proof assumes"), grounds);
  if (found.status === "nothing_to_explain") return [h("p", {}, "Nothing needs to change.")];
  if (answers.length) {
    const each = answers.length > 1 ? "Any one of these is enough. " : "";
    return [
      quiet(`${each}The model has accepted ${each ? "each" : "this"}.`),
      h("ol", { class: "options" }, options),
      claim && h("p", { class: "claim" }, claim),
      claim && basis,
    ];
  }
  const verdict = isProved
    ? claim
    : "No answer was found, which does not prove that there is none.";
  const nearest = miss &&
    isNearer(found, miss) && [h("b", {}, "Closest miss: "), ...marked(miss.instruction), ". "];
  return [
    h("p", { class: "claim none" }, verdict),
    ...(isProved ? [basis] : [found.why, ...found.claims].map(quiet)),
    nearest && h("p", { class: "quiet" }, nearest, `${miss.effect}.`),
  ];
}

/**
 * A miss that gains nothing would read as advice to make things worse.
 * @param {Case} found
 * @param {Answer} miss
 */
function isNearer({ scale, score }, miss) {
  const [low, high] = scale?.goal ?? [1, 1];
  const gap = (at = 0) => Math.max(low - at, at - high);
  return miss.score?.text !== score?.text && gap(miss.score?.at) < gap(score?.at);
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

// A case as a row of a list.

import { h, plural } from "../dom.js";
import { href } from "../router.js";
import { badge, marked } from "./labels.js";

/**
 * @param {(string | number)[]} path The list's.
 * @param {URLSearchParams} query
 * @param {number} position
 * @param {string} title
 */
export function caseLink(path, query, position, title) {
  const address = href([...path, "cases", position + 1], query);
  return h("h3", {}, h("a", { id: `case-${position + 1}`, href: address }, title));
}

/** @param {Brief} brief */
export function standing(brief) {
  return [badge(brief), h("span", { class: "quiet standing" }, brief.standing)];
}

/** @param {Brief} brief */
export function advice({ line, others }) {
  const more =
    others > 0 && h("span", { class: "quiet others" }, `(or ${plural(others, "other option")})`);
  return h("p", {}, marked(line), " ", more);
}

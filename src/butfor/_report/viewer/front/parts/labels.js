// Small pieces of worded content.

import { h } from "../dom.js";

/** @type {Record<string, "b" | "del" | "ins" | "mark">} */
const TAGS = { name: "b", before: "del", after: "ins", cause: "mark" };

/** @param {Piece[]} pieces */
export function marked(pieces) {
  return pieces.map(([text, mark]) => {
    const tag = TAGS[mark];
    return tag ? h(tag, {}, text) : text;
  });
}

/** @param {Brief} brief */
export function badge({ status, statusText }) {
  return h("span", { class: `badge ${status}` }, statusText);
}

/**
 * @param {Fact[]} pairs
 * @param {"facts" | "settings"} [layout] In a line, or one under another.
 */
export function facts(pairs, layout = "facts") {
  const items = pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)));
  return items.length > 0 && h("dl", { class: layout }, items);
}

/** @param {string[]} texts */
export function notes(texts) {
  const items = texts.map((text) => h("li", {}, text));
  return items.length > 0 && h("ul", { class: "notes", "aria-label": "Notes" }, items);
}

/**
 * @param {string} title
 * @param {import("../dom.js").Child[]} content
 */
export function card(title, ...content) {
  return h("section", { class: "card" }, h("h2", {}, title), ...content);
}

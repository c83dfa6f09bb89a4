// An input's passages: as parts to switch off, or as text to type in.

import { fill, h } from "../dom.js";
import { marked } from "../parts/labels.js";

/** @type {Record<string, number>} */
const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, Home: -1e9, End: 1e9 };

/**
 * The parts are one stop for Tab, since there may be thousands. Arrow keys move among them.
 * @param {Passage[]} passages
 * @param {Set<number>} off It is changed in place.
 * @param {() => void} changed
 */
export function switches(passages, off, changed) {
  /** @type {HTMLElement[]} */
  const parts = [];
  /** @param {Passage["stretches"][number]} stretch */
  function shown({ part, pieces }) {
    if (part === null) return marked(pieces);
    const isCause = pieces.some(([, mark]) => mark);
    const state = { "aria-checked": `${!off.has(part)}`, "aria-description": isCause && "a cause" };
    parts[part] = h("span", { role: "checkbox", tabindex: -1, ...state }, marked(pieces));
    return parts[part];
  }
  const blocks = passages.map(({ label, stretches }) => {
    // A long text has more pieces than a call takes arguments.
    const text = h("p", { class: "text" });
    for (const piece of stretches.flatMap((stretch) => shown(stretch))) text.append(piece);
    return h("div", {}, label && h("p", { class: "label" }, label), text);
  });
  let current = parts.find((part) => part.querySelector("mark")) ?? parts[0];
  if (current) current.tabIndex = 0;

  /** @param {HTMLElement | undefined} part */
  function moveTo(part) {
    if (!(part && current)) return;
    current.tabIndex = -1;
    current = part;
    part.tabIndex = 0;
    part.focus();
  }
  /** @param {Event} event */
  function position(event) {
    const part = /** @type {Element} */ (event.target).closest("[role=checkbox]");
    return parts.indexOf(/** @type {HTMLElement} */ (part));
  }
  /** @param {number} at */
  function toggle(at) {
    if (!off.delete(at)) off.add(at);
    parts[at]?.setAttribute("aria-checked", `${!off.has(at)}`);
    moveTo(parts[at]);
    changed();
  }
  /** @param {Event} event */
  function click(event) {
    if (position(event) >= 0) toggle(position(event));
  }
  /** @param {KeyboardEvent} event */
  function keydown(event) {
    const [at, step] = [position(event), STEPS[event.key]];
    if (at < 0 || event.ctrlKey || event.metaKey || event.altKey) return;
    if (step) moveTo(parts[Math.max(0, Math.min(parts.length - 1, at + step))]);
    else if (event.key === " " || event.key === "Enter") toggle(at);
    else return;
    event.preventDefault();
  }
  const group = { role: "group", "aria-label": "Parts", tabindex: !current && 0 };
  const node = h("div", { class: "passages", ...group, click, keydown });
  fill(node, blocks);
  return { node, count: parts.length };
}

/**
 * @param {Passage[]} passages
 * @param {Record<number, string>} texts What differs from the passages. It is changed in place.
 * @param {() => void} changed
 */
export function boxes(passages, texts, changed) {
  const blocks = passages.map(({ label, text }, at) => {
    if (text === null) return false;
    const box = h("textarea", { id: `passage-${at}`, dir: "auto", spellcheck: "false" });
    box.value = text;
    // A box turns every line break into \n, which is no edit.
    const untouched = box.value;
    box.addEventListener("input", () => {
      if (box.value === untouched) delete texts[at];
      else texts[at] = text.includes("\r\n") ? box.value.replaceAll("\n", "\r\n") : box.value;
      changed();
    });
    const name = h("label", { for: box.id, class: label ? "label" : "unseen" }, label || "Text");
    return h("div", {}, name, box);
  });
  return h("div", { class: "passages" }, blocks);
}

// The letter, over the page: to read, print or save.

import { h } from "../dom.js";
import { notes } from "../parts/labels.js";

/**
 * @param {string} name
 * @param {string} text
 */
export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  h("a", { href, download: name.replace(/[^\p{L}\p{N}.-]+/gu, "-") }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * The server has kept only the tags and attributes that lay out text.
 * @param {LetterNode} node
 * @returns {Node | string}
 */
function built(node) {
  if (typeof node === "string") return node;
  const [tag, { style = "", ...attributes }, children] = node;
  const element = h(/** @type {"div"} */ (tag), attributes, children.map(built));
  element.style.cssText = style;
  return element;
}

/**
 * @param {HTMLElement} parent
 * @param {Letter} letter
 * @param {{ name: string, warnings: string[], canPrint: boolean }} options
 */
export function openLetter(parent, letter, { name, warnings, canPrint }) {
  const [paper, sheet] = [h("div", { class: "paper" }), new CSSStyleSheet()];
  sheet.replaceSync(`pre { white-space: pre-wrap } ${letter.style}`);
  const inside = paper.attachShadow({ mode: "open" });
  inside.adoptedStyleSheets = [sheet];
  inside.append(...letter.nodes.map(built));
  /** @type {(label: string, click: () => void, kind?: string) => HTMLElement} */
  const button = (label, click, kind) => h("button", { type: "button", class: kind, click }, label);
  const doubts = notes([...warnings, ...letter.warnings]);
  const dialog = h(
    "dialog",
    { class: "letter", "aria-label": "The letter", close: () => dialog.remove() },
    h(
      "div",
      { class: "before" },
      h(
        "div",
        { class: "row" },
        canPrint && button("Print", () => print(), "primary"),
        button("Download", () => download(`${name}${letter.ending}`, letter.text)),
        button("Close", () => dialog.close(), "plain"),
      ),
      doubts && [h("p", { class: "label" }, "Check before you send it"), doubts],
    ),
    h("div", { class: "sheet" }, paper),
  );
  parent.append(dialog);
  dialog.showModal();
}

// The what-if in a notebook. Its requests go to the kernel, and its state stays out of the address.

import { fill, h } from "./dom.js";
import { fault, loading } from "./parts/states.js";
import { ApiError } from "./source.js";
import { peopleList } from "./whatif/people.js";
import { whatIf } from "./whatif/person.js";

/**
 * @typedef {object} WidgetModel anywidget's.
 * @property {(name: "_contents") => TableContents} get
 * @property {(message: object) => void} send
 * @property {(event: string, listener: (reply: Reply) => void) => void} on
 * @property {(event: string, listener: (reply: Reply) => void) => void} off
 */

/** @typedef {{ id: string, status: number, text: string }} Reply */

/**
 * @param {WidgetModel} model
 * @returns {Ask}
 */
function asking(model) {
  return (path, body, signal) =>
    new Promise((resolve, reject) => {
      // Every view of a widget hears every reply.
      const id = Math.random().toString(36);
      /** @param {Reply} reply */
      function hear({ id: answered, status, text }) {
        if (answered !== id) return;
        model.off("msg:custom", hear);
        const content = JSON.parse(text);
        if (status === 200) resolve(content);
        else reject(new ApiError(content.detail, status, content.field));
      }
      signal?.addEventListener("abort", () => reject(signal.reason));
      model.on("msg:custom", hear);
      model.send({ id, path, body: JSON.stringify(body) });
    });
}

/**
 * Notebooks each mark their theme in their own way, but all colour their text to suit it.
 * @param {HTMLElement} host
 */
function isDark(host) {
  const [red = 0, green = 0, blue = 0] = getComputedStyle(host).color.match(/[\d.]+/g) ?? [];
  return Number(red) + Number(green) + Number(blue) > 384;
}

/** @param {{ model: WidgetModel, el: HTMLElement }} view */
export function render({ model, el }) {
  const [contents, ask, query] = [model.get("_contents"), asking(model), new URLSearchParams()];
  const root = h("div", {
    class: "workbench widget tex2jax_ignore mathjax_ignore",
    "data-lm-suppress-shortcuts": "true",
  });
  let leaving = new AbortController();

  /** @type {(number: number | null, text: string) => HTMLElement} */
  const link = (number, text) =>
    h("button", { type: "button", class: "link", click: () => open(number) }, text);

  /** @param {number | null} number A person, or null for the list. */
  async function open(number) {
    const hadFocus = root.matches(":focus-within");
    leaving.abort();
    leaving = new AbortController();
    const setting = { ask, contents, signal: leaving.signal, canPrint: false };
    const back = contents.people > 1 && h("p", {}, link(null, "All people"));
    fill(root, loading("Waiting for the kernel…"));
    const shown =
      number === null ? peopleList(setting, query, link) : whatIf(setting, number, back);
    const { node } = await shown.catch((error) => ({ node: fault(error, () => open(number)) }));
    if (setting.signal.aborted) return;
    root.dataset.theme = isDark(el) ? "dark" : "light";
    fill(root, node);
    node.querySelector("h1")?.setAttribute("tabindex", "-1");
    if (hadFocus) node.querySelector("h1")?.focus();
  }

  el.append(root);
  open(contents.people > 1 ? null : contents.people);
  return () => leaving.abort();
}

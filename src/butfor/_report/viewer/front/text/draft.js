// The card in which an input is edited. The server makes each edit, so a request keeps its shape.

import { fill, h, plural } from "../dom.js";
import { card } from "../parts/labels.js";
import { ask, save } from "./api.js";
import { boxes, switches } from "./editor.js";

/**
 * @param {TextContents} about
 * @param {string} original The input that edits are compared with.
 * @param {InputOutline} first
 * @param {Set<number>} off
 * @param {{ changed(): void, failed(error: Error): void, signal: AbortSignal }} owner
 */
export function draftOf(about, original, first, off, { changed, failed, signal }) {
  let [outline, isTyping] = [first, false];
  /** @type {Record<number, string>} */
  let texts = {};
  /** The identifier of the typed text, when it was last run. */
  let typed = "";
  const [holder, hint, state] = [
    h("div"),
    h("p", { class: "quiet" }),
    h("span", { class: "quiet" }),
  ];
  /** @param {() => Promise<unknown>} work */
  const guarded = (work) => () => work().catch(failed);
  /** @type {(words: string, work: () => Promise<unknown>) => HTMLButtonElement} */
  const button = (words, work) => h("button", { type: "button", click: guarded(work) }, words);
  const modes = [
    button("Switch parts", () => retype(false)),
    button("Edit the text", () => retype(true)),
  ];
  const unit = h(
    "select",
    { id: "unit", change: guarded(divide) },
    about.units.map((name) => h("option", {}, name)),
  );
  const unitField = h("span", { class: "row" }, h("label", { for: "unit" }, "A part is a"), unit);
  const reset = button("Undo all edits", () => open(original));

  const whole = h(
    "button",
    { type: "button", class: "plain whole", hidden: true, click: unfold },
    "Show it all",
  );
  // Without this, nothing would say that a long input goes on.
  const sizes = new ResizeObserver(() => {
    const passages = holder.firstElementChild;
    whole.hidden = !passages || passages.scrollHeight <= passages.clientHeight + 4;
  });

  function unfold() {
    holder.classList.add("unfolded");
    /** @type {HTMLElement | null} */ (holder.querySelector("[tabindex='0'], textarea"))?.focus();
  }

  const hasEdits = () => off.size + Object.keys(texts).length > 0;

  /**
   * The input as it stands on the page.
   * @returns {Promise<InputOutline>}
   */
  async function made() {
    const edits = { input: outline.id, unit: outline.unit, off: [...off], texts };
    return hasEdits() ? ask("inputs", edits, signal) : outline;
  }

  /** @param {InputOutline} next */
  function take(next) {
    [outline, texts, typed] = [next, {}, ""];
    off.clear();
    draw();
    changed();
  }

  /**
   * @param {string} id
   * @param {string} by
   * @returns {Promise<InputOutline>}
   */
  function read(id, by = outline.unit) {
    return ask(`inputs/${id}?${new URLSearchParams({ unit: by })}`, undefined, signal);
  }

  /** @param {string} id */
  async function open(id) {
    take(await read(id));
  }

  /** @param {boolean} wanted */
  async function retype(wanted) {
    if (wanted === isTyping) return;
    const next = await made();
    isTyping = wanted;
    take(next);
  }

  async function divide() {
    const by = unit.value;
    unit.value = outline.unit;
    take(await read((await made()).id, by));
  }

  async function download() {
    const { input } = await made();
    const isText = typeof input === "string";
    const content = isText ? input : JSON.stringify(input, null, 2);
    save(`input.${isText ? "txt" : "json"}`, new Blob([content]));
  }

  function edited() {
    describe();
    changed();
  }

  function describe() {
    const isEdited = outline.id !== original || Object.keys(texts).length > 0;
    const said = [isEdited && "Edited", off.size > 0 && `${plural(off.size, "part")} off`];
    state.textContent = said.filter(Boolean).join(", ") || "Not edited";
    reset.ariaDisabled = `${!(isEdited || off.size)}`;
  }

  function draw() {
    const parts = isTyping ? undefined : switches(outline.passages, off, edited);
    fill(holder, parts?.node ?? boxes(outline.passages, texts, edited));
    sizes.disconnect();
    if (holder.firstElementChild) sizes.observe(holder.firstElementChild);
    for (const [at, mode] of modes.entries()) mode.ariaPressed = `${Boolean(at) === isTyping}`;
    unit.value = outline.unit;
    unitField.hidden = isTyping;
    const cause = parts?.node.querySelector("mark");
    const how = parts?.count
      ? `Click a part to switch it off, or use the arrow keys and Space. It ${about.hiding}.`
      : `No ${outline.unit} can be switched off: all are locked, or there are too many.`;
    fill(
      hint,
      isTyping ? "Ctrl+Enter runs it." : how,
      cause && [
        " ",
        h("mark", {}, "Highlighted"),
        " text is what an answer of the search changes.",
      ],
    );
    describe();
    requestAnimationFrame(() => {
      if (parts && cause) parts.node.scrollTop = cause.offsetTop - parts.node.clientHeight / 2;
    });
  }

  const frame = about.frame.map(([role, text]) => [
    role && h("p", { class: "label" }, role),
    h("p", { class: "text" }, text),
  ]);
  const node = card(
    about.kind === "prompt" ? "The request" : "The input",
    h("div", { class: "row" }, h("span", { class: "modes" }, modes), unitField),
    hint,
    holder,
    whole,
    frame.length > 0 && h("details", {}, h("summary", {}, "The fixed text around it"), ...frame),
    h("div", { class: "row spread" }, state, reset, button("Download", download)),
  );
  draw();

  return {
    node,
    made,
    open,
    /** What the address keeps. Typed text is in it once it has been run. */
    place: () => ({ id: typed || outline.id, unit: outline.unit, off: [...off] }),
    /** Changes whenever the input does. */
    mark: () => JSON.stringify([outline.id, [...off].sort(), texts]),
    /**
     * Go on from the input as `made` gave it. Typed text stays in its boxes, with the caret.
     * @param {InputOutline} next
     */
    settle(next) {
      if (isTyping) typed = next.id;
      else if (next.id !== outline.id) take(next);
    },
    isTyping: () => isTyping,
    /** @param {string} id An input whose search has ended. */
    async highlight(id) {
      const next = await read(id);
      if (id !== outline.id || next.unit !== outline.unit) return;
      outline = next;
      if (!isTyping) draw();
    },
  };
}

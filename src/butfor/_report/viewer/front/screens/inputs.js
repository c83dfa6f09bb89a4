// A live language model: its inputs, a box for a new one, and each input's own screen.

import { count, fill, h, plural } from "../dom.js";
import { card, facts, notes } from "../parts/labels.js";
import { empty, fault } from "../parts/states.js";
import { href, pushRoute, replaceRoute } from "../router.js";
import { ApiError } from "../source.js";
import { ask } from "../text/api.js";
import { workspace } from "../text/workspace.js";

/** @type {AppScreen} */
export const inputsScreen = {
  name: "inputs",
  tabs: ({ text }) => (text ? [{ label: "Inputs", path: ["inputs"] }] : []),
  async show({ route, contents: { text: about }, signal }) {
    if (!about) throw new ApiError("There is no such page.", 404);
    const id = route.path[1];
    return id ? workspace(about, id, route.query, signal) : start(about, route.query, signal);
  },
};

/**
 * @param {ListedInput} input
 * @param {string} list
 */
function item({ id, title, excerpt, status, statusText }, list) {
  return h(
    "li",
    {},
    h(
      "div",
      { class: "row" },
      h("h3", {}, h("a", { id: `${list}-${id}`, href: href(["inputs", id]) }, title)),
      status && h("span", { class: `badge ${status}` }, statusText),
    ),
    h("p", { class: "excerpt" }, excerpt),
  );
}

/**
 * @param {TextContents} about
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 * @returns {Promise<Shown>}
 */
async function start(about, query, signal) {
  const words = query.get("q")?.slice(0, 200) ?? "";
  /** @type {InputList} */
  const first = await ask("list", { q: words }, signal);
  const title =
    about.kind === "prompt" ? "What in a prompt causes the trait?" : "What would flip a decision?";
  const searched = first.searched.map((input) => item(input, "searched"));
  const own = h(
    "div",
    { class: "stack" },
    newInput(about, signal),
    searched.length > 0 && card("Latest searches", h("ul", { class: "cases" }, searched)),
  );
  const node = h(
    "div",
    { class: "stack live" },
    h("div", {}, h("h1", {}, title), facts(about.about), notes(about.notes)),
    about.inputs ? h("div", { class: "columns flipped" }, list(first, words, signal), own) : own,
  );
  return { title: "Inputs", node };
}

/**
 * @param {InputList} first
 * @param {string} words
 * @param {AbortSignal} signal
 */
function list(first, words, signal) {
  const box = h("input", { type: "search", maxlength: 200, "aria-label": "Search the inputs" });
  const [items, foot] = [h("ul", { class: "cases" }), h("div")];
  const tally = h("p", { class: "quiet", role: "status" });
  let latest = 0;

  /**
   * @param {InputList} page
   * @param {number} start
   */
  function draw({ total, inputs }, start) {
    const added = inputs.map((input) => item(input, "input"));
    if (start) items.append(...added);
    else fill(items, added);
    if (start) added[0]?.querySelector("a")?.focus();
    const shown = start + added.length;
    tally.textContent = `${shown < total ? `${count(shown)} of ` : ""}${plural(total, "input")}`;
    const more = h("button", { type: "button", click: () => load(shown) }, "Show more");
    fill(foot, shown < total && more, !total && empty("No input holds all of these words."));
  }

  /** @param {number} start */
  async function load(start) {
    const turn = ++latest;
    items.ariaBusy = "true";
    try {
      const page = await ask("list", { q: box.value, start }, signal);
      if (turn === latest) draw(page, start);
    } catch (error) {
      fill(
        foot,
        fault(/** @type {Error} */ (error), () => load(start)),
      );
    }
    if (turn === latest) items.ariaBusy = "false";
  }

  box.value = words;
  box.placeholder = "Search the inputs";
  box.addEventListener("input", () => {
    replaceRoute(href(["inputs"], new URLSearchParams(box.value ? { q: box.value } : {})));
    load(0);
  });
  draw(first, 0);
  return card("Pick an input", h("search", {}, box), tally, items, foot);
}

/**
 * @param {TextContents} about
 * @param {AbortSignal} signal
 */
function newInput({ kind, inputs }, signal) {
  const isPrompt = kind === "prompt";
  const [main, other] = [
    h("textarea", { required: true, dir: "auto" }),
    h("textarea", { dir: "auto" }),
  ];
  const alarm = h("p", { role: "alert" });

  /** @param {Event} event */
  async function submit(event) {
    event.preventDefault();
    const messages = [
      { role: "system", content: other.value },
      { role: "user", content: main.value },
    ];
    const both = isPrompt ? { messages } : { pair: [main.value, other.value] };
    try {
      /** @type {InputOutline} */
      const { id } = await ask("inputs", other.value.trim() ? both : { text: main.value }, signal);
      pushRoute(href(["inputs", id]));
      dispatchEvent(new PopStateEvent("popstate"));
    } catch (error) {
      alarm.textContent = /** @type {Error} */ (error).message;
    }
  }
  const fields = [
    h("label", {}, isPrompt ? "Prompt" : "Text", main),
    h(
      "label",
      {},
      isPrompt ? "System message (optional)" : "Second text of a pair (optional)",
      other,
    ),
  ];
  const form = h(
    "form",
    { class: "stack", submit },
    fields,
    alarm,
    h("div", {}, h("button", { class: "primary" }, "Open")),
  );
  return card(inputs ? "Or type one in" : "Type an input", form);
}

// What stands in for content that is on its way, absent or out of reach.

import { count, h } from "../dom.js";
import { ApiError, kept } from "../source.js";

export function loading(words = "Loading…") {
  return h("p", { class: "state", role: "status" }, h("span", { class: "spinner" }), words);
}

/**
 * @param {import("../runs.js").Run} run
 * @param {string} words What that means for the screen.
 */
export function reading({ entries, state: { total } }, words) {
  const bar = h("progress", { max: total, value: entries.length });
  return h(
    "label",
    { class: "progress" },
    `Reading: ${count(entries.length)} of ${count(total)}. ${words}`,
    bar,
  );
}

/**
 * @param {string} words
 * @param {Node | false} [wayOut]
 */
export function empty(words, wayOut) {
  return h("div", { class: "state" }, h("p", {}, words), wayOut);
}

/**
 * A fault in one part of a screen.
 * @param {Error} error
 * @param {() => void} [retry]
 */
export function fault(error, retry) {
  const button = retry && h("button", { type: "button", click: retry }, "Try again");
  return h("div", { class: "state" }, h("p", { role: "alert" }, error.message), button);
}

/**
 * A screen that could not be shown.
 * @param {Error} error
 * @param {() => void} retry
 * @returns {Shown}
 */
export function failure(error, retry) {
  const status = error instanceof ApiError ? error.status : undefined;
  /** @type {(title: string, ...content: Node[]) => Shown} */
  const shown = (title, ...content) => ({
    title,
    node: h("div", { class: "card lone" }, h("h1", {}, title), ...content),
  });
  if (status === 401) return shown("This page needs its token", tokenForm(retry));
  if (status !== 404) return shown("Something went wrong", fault(error, retry));
  return shown("Not found", empty(error.message, h("a", { href: "#/" }, "Go to the start")));
}

/** @param {() => void} retry */
function tokenForm(retry) {
  const box = h("input", { id: "token", autocomplete: "off", required: true, pattern: "[ -~]+" });
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    kept("token", box.value.trim().replace(/.*[?&]token=/, ""));
    retry();
  }
  return h(
    "form",
    { submit },
    h("p", {}, "Open the address that butfor printed when it started, or paste the token here."),
    h("label", { for: "token" }, "Token"),
    h("div", { class: "row" }, box, h("button", { class: "primary" }, "Open")),
    kept("token") && h("p", { role: "alert" }, "The token that was last used here is not valid."),
  );
}

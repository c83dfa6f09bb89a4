// The list of cases, with its search and its filters. It keeps the address in step.

import { count, fill, h, plural } from "../dom.js";
import { href, pushRoute, replaceRoute } from "../router.js";
import { empty, fault } from "./states.js";

const PAGE = 25;
/** The server's limit for one request. */
const MOST_AT_ONCE = 200;
/** More rows than this would stall the browser. */
const MOST_SHOWN = 5000;

/**
 * @typedef {object} Listed
 * @property {() => number} total
 * @property {() => boolean} isWhole Whether the filters and the search cover every case.
 * @property {() => Map<string, Filter>} filters
 * @property {(query: URLSearchParams) => number[]} matches
 * @property {(positions: number[], query: URLSearchParams) => Promise<HTMLElement[]>} rows
 */

/**
 * Every button in `summary` that has `data-filter` turns its filter on and off.
 * @param {Context} context
 * @param {HTMLElement} summary
 * @param {Listed} listed
 */
export function caseList({ route, signal }, summary, listed) {
  const { query } = route;
  const box = h("input", { id: "search", type: "search", autocomplete: "off", input: search });
  const chips = h("div", { class: "chips" });
  const tally = h("p", { id: "shown", class: "quiet", role: "status" });
  const list = h("ol", { class: "cases" });
  const foot = h("div", { class: "row foot" });
  const jump = h("button", { class: "primary jump", type: "button", click: () => heading.focus() });
  const heading = h("h2", { tabindex: -1 }, "Cases");
  const watcher = new IntersectionObserver((seen) =>
    jump.classList.toggle("needless", seen.at(-1)?.isIntersecting),
  );
  watcher.observe(heading);
  signal.addEventListener("abort", () => watcher.disconnect());
  box.value = query.get("q") ?? "";
  box.placeholder = "An identifier, a value, a word, or what changes";
  /** @type {number[]} */
  let matches = [];
  let turn = 0;
  let drawn = "";

  const address = () => href(route.path, query);
  const wanted = () => Math.min(Number(query.get("n")) || PAGE, MOST_SHOWN, matches.length);

  function search() {
    query.delete("n");
    if (box.value) query.set("q", box.value);
    else query.delete("q");
    replaceRoute(address());
    update();
  }

  /** @param {string} key */
  function toggle(key) {
    if (query.has("f", key)) query.delete("f", key);
    else query.append("f", key);
    query.delete("n");
    pushRoute(address());
    update();
  }

  function clear() {
    for (const name of ["f", "q", "n"]) query.delete(name);
    box.value = "";
    box.focus();
    pushRoute(address());
    update();
  }

  /** @param {number} size */
  async function extend(size) {
    const from = list.children.length;
    query.set("n", `${size}`);
    replaceRoute(address());
    drawn = "";
    await show(from);
    list.children[from]?.querySelector("a")?.focus();
  }

  /**
   * Fetch the rows after the first `from`. A later call overtakes an earlier one.
   * @param {number} from
   */
  async function show(from) {
    const own = ++turn;
    const positions = matches.slice(from, wanted());
    /** @type {HTMLElement[]} */
    const rows = [];
    list.ariaBusy = "true";
    try {
      while (positions.length && own === turn) {
        rows.push(...(await listed.rows(positions.splice(0, MOST_AT_ONCE), query)));
      }
      if (own !== turn) return;
      const focused = list.contains(document.activeElement) && document.activeElement?.id;
      fill(list, [...list.children].slice(0, from), rows);
      if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
      tell();
    } catch (error) {
      if (own !== turn || signal.aborted) return;
      fill(list, [...list.children].slice(0, from));
      drawn = "";
      fill(tally);
      fill(foot, fault(/** @type {Error} */ (error), update));
    }
    list.ariaBusy = "false";
  }

  function tell() {
    const [shown, total] = [list.children.length, listed.total()];
    const isFiltered = query.has("f") || query.has("q");
    const all = isFiltered ? ` that match, out of ${count(total)}` : "";
    const partial = isFiltered && !listed.isWhole() && " More may match once all are read.";
    fill(tally, `Showing ${count(shown)} of ${count(matches.length)}${all}.`, partial);
    /** @type {(label: string, click: () => void) => HTMLElement} */
    const button = (label, click) => h("button", { type: "button", click }, label);
    const hasMore = shown < Math.min(matches.length, MOST_SHOWN);
    fill(
      foot,
      !shown &&
        empty(
          total
            ? `No case matches${listed.isWhole() ? "" : " so far"}.`
            : "This run has no results yet.",
          total > 0 && button("Clear the filters", clear),
        ),
      hasMore && button("Show more", () => extend(shown + 2 * PAGE)),
      hasMore && matches.length <= MOST_SHOWN && button("Show all", () => extend(matches.length)),
    );
    fill(jump, `See ${plural(matches.length, "case")}`);
    jump.classList.toggle("unfiltered", !query.has("f"));
  }

  /** @param {string} key */
  function chip(key) {
    const label = listed.filters().get(key)?.label ?? key;
    const click = () => {
      box.focus();
      toggle(key);
    };
    return h(
      "button",
      { class: "chip", type: "button", "aria-label": `Remove: ${label}`, click },
      label,
    );
  }

  function update() {
    matches = listed.matches(query);
    for (const bar of summary.querySelectorAll("[data-filter]")) {
      bar.ariaPressed = `${query.has("f", bar.getAttribute("data-filter") ?? "")}`;
    }
    fill(chips, query.getAll("f").map(chip));
    // While a run is read, most news changes no row, and rows that are replaced lose a click.
    const rows = `${address()} ${matches.slice(0, wanted())}`;
    if (rows === drawn) return list.ariaBusy === "true" || tell();
    drawn = rows;
    return show(0);
  }

  summary.addEventListener("click", (event) => {
    const bar = /** @type {Element} */ (event.target).closest("[data-filter]");
    if (bar) toggle(bar.getAttribute("data-filter") ?? "");
  });
  const label = h("label", { for: "search", class: "unseen" }, "Search the cases");
  const controls = h("search", {}, label, box);
  const node = h("section", { class: "card list" }, heading, controls, chips, tally, list, foot);
  const skip = h(
    "button",
    { class: "skip", type: "button", click: () => box.focus() },
    "Skip to the cases",
  );
  return { node, jump, skip, update };
}

/**
 * Links from a case to its list, and to its neighbours there.
 * @param {(string | number)[]} path The list's.
 * @param {URLSearchParams} query
 * @param {number[]} matches
 * @param {number} position
 */
export function caseLinks(path, query, matches, position) {
  const at = matches.indexOf(position);
  /** @type {(label: string, other: number | undefined) => HTMLElement | false} */
  const step = (label, other) =>
    at >= 0 &&
    other !== undefined &&
    h("a", { href: href([...path, "cases", other + 1], query) }, label);
  return h(
    "nav",
    { class: "row steps", "aria-label": "Cases" },
    h("a", { href: href(path, query) }, "← The list"),
    step("Previous", matches[at - 1]),
    step("Next", matches[at + 1]),
    h("button", { type: "button", click: () => print() }, "Print"),
  );
}

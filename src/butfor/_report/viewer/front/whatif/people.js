// The people to pick from, with each one's score.

import { count, fill, h } from "../dom.js";
import { gauge } from "../parts/charts.js";
import { facts } from "../parts/labels.js";
import { empty, fault } from "../parts/states.js";
import { latest } from "./latest.js";

/**
 * @param {import("./person.js").Setting} setting
 * @param {URLSearchParams} query The search. It is kept up to date.
 * @param {(number: number, text: string) => HTMLElement} link To a person; 0 is a new one.
 * @param {() => void} [onSearch]
 * @returns {Promise<Shown>}
 */
export async function peopleList({ ask, contents, signal }, query, link, onSearch) {
  const search = h("input", { type: "search", value: query.get("q") ?? "", maxlength: 200 });
  search.placeholder = search.ariaLabel = "Search by identifier or name";
  const rejected = h("input", { type: "checkbox", checked: query.has("rejected") });
  const list = h("ul", { class: "people" });
  const [tally, foot] = [h("p", { class: "quiet", role: "status" }), h("div", { class: "row" })];
  let start = 0;

  const load = latest(async (during, isLatest) => {
    const request = { q: search.value, start, rejected: rejected.checked };
    list.ariaBusy = "true";
    try {
      /** @type {PeoplePage} */
      const page = await ask("people", request, during);
      if (isLatest()) show(page, request.start > 0);
    } catch (error) {
      if (!isLatest()) return;
      if (!request.start) fill(list);
      fill(foot, fault(/** @type {Error} */ (error), load));
    }
    list.ariaBusy = `${!isLatest()}`;
  }, signal);

  /**
   * @param {PeoplePage} page
   * @param {boolean} isMore
   */
  function show({ people, matches, next }, isMore) {
    const items = people.map(({ number, title, names, standing }) =>
      h(
        "li",
        {},
        h("div", {}, link(number, title), names && h("span", { class: "quiet" }, names)),
        standing ? gauge(standing.scale, standing.score) : h("span"),
        h("b", { class: "figure" }, standing?.score.text),
        h(
          "span",
          { class: `badge ${standing ? (standing.accepted ? "found" : "failed") : "none_found"}` },
          standing?.verdict ?? "Cannot be scored",
        ),
      ),
    );
    if (isMore) list.append(...items);
    else fill(list, items);
    const { length } = list.children;
    const caption = people.find(({ standing }) => standing)?.standing?.scale.caption ?? "";
    tally.textContent = `Showing ${count(length)}${rejected.checked ? "" : ` of ${count(matches)}`}. ${caption}`;
    const more = () => {
      start = next ?? 0;
      load();
    };
    const button = h(
      "button",
      { type: "button", click: more },
      length ? "Show more" : "Look further",
    );
    fill(foot, next === null ? !length && empty("Nobody matches.") : button);
    const first = items[0]?.querySelector("a, button") ?? foot.querySelector("button") ?? search;
    if (isMore) /** @type {HTMLElement} */ (first).focus();
  }

  for (const control of [search, rejected]) {
    control.addEventListener("input", () => {
      start = 0;
      for (const key of ["q", "rejected"]) query.delete(key);
      if (search.value) query.set("q", search.value);
      if (rejected.checked) query.set("rejected", "1");
      onSearch?.();
      load();
    });
  }
  await load();
  const only =
    !contents.opposite && h("label", { class: "tick" }, rejected, "Only those not accepted");
  const title = h("div", {}, h("h1", {}, "Pick a person"), facts(contents.about));
  const typed = link(0, "Type in a new person");
  typed.classList.add("button");
  const node = h(
    "div",
    { class: "stack whatif" },
    h("div", { class: "who" }, title, typed),
    h("section", { class: "card" }, h("div", { class: "row" }, search, only), tally, list, foot),
  );
  return { title: "People", node };
}

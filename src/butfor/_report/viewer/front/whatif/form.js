// The card of a person's values. A wide table shows some of its columns, and a search for the rest.

import { count, h } from "../dom.js";
import { card } from "../parts/labels.js";

const MOST_SHOWN = 60;
const MOST_WITHOUT_SEARCH = 15;

/**
 * @param {import("./field.js").Field[]} fields
 * @param {(field: import("./field.js").Field) => boolean} isTouched
 * @param {() => void} onFilter
 */
export function formCard(fields, isTouched, onFilter) {
  const list = h("div", { class: "fields" });
  const rest = h("p", { class: "quiet", role: "status" });
  const search = h("input", { type: "search", "aria-label": "Find a column" });
  search.placeholder = "Find a column";
  let shown = fields;

  function filter() {
    const words = search.value.trim().toLowerCase();
    const matches = fields.filter(({ column }) =>
      `${column.label} ${column.name}`.toLowerCase().includes(words),
    );
    const first = new Set([...matches.filter(isTouched), ...matches].slice(0, 2 * MOST_SHOWN));
    const kept = [...first].slice(0, MOST_SHOWN);
    const next = matches.filter((field) => kept.includes(field));
    // Putting the same fields in again would take the focus from the one in use.
    if (
      !list.children.length ||
      next.length !== shown.length ||
      next.some((f, at) => f !== shown[at])
    ) {
      list.replaceChildren(...next.map(({ node }) => node));
    }
    shown = next;
    const hidden = matches.length - shown.length;
    rest.textContent = hidden ? `Search for the other ${count(hidden)} columns.` : "";
    if (!matches.length) rest.textContent = "No column has that in its name.";
  }

  search.addEventListener("input", () => {
    filter();
    onFilter();
  });
  filter();
  const key =
    "Each chart shows the score if only that value moved. Green is enough, and further from it is " +
    "worse. Under it, say what this person cannot do.";
  const node = card(
    "Values and limits",
    h("p", { class: "quiet" }, key),
    fields.length > MOST_WITHOUT_SEARCH && search,
    list,
    rest,
  );
  return { node, filter, shown: () => shown };
}

// Lists the people behind a figure. The link's data attributes say who they are.
(() => {
  /**
   * @typedef {object} People The rows of the audit, column by column.
   * @property {string} idLabel
   * @property {string[]} ids
   * @property {number[]} group Positions in `groups`.
   * @property {(keyof typeof STANDINGS)[]} standing
   * @property {(number | null)[]} effort
   * @property {number[]} advice Positions in `texts`.
   * @property {(number | null)[]} action
   * @property {string[]} texts
   * @property {string[]} groups
   * @property {Record<string, number[]>} lists
   */
  const PAGE_SIZE = 100;
  const STANDINGS = {
    impossible: "No recourse, proved",
    not_found: "No recourse found",
    has_recourse: "Rejected, with recourse",
    accepted: "Accepted",
    failed: "Failed",
  };
  const byId = (/** @type {string} */ id) =>
    /** @type {HTMLElement} */ (document.getElementById(id));
  const dialog = /** @type {HTMLDialogElement} */ (byId("people"));
  const box = /** @type {HTMLInputElement} */ (byId("search"));
  const body = /** @type {HTMLTableSectionElement} */ (byId("rows"));
  /** @type {People} */
  const people = JSON.parse(byId("data").textContent ?? "");
  const everyone = people.ids.map((id, row) => ({
    id,
    group: people.group[row] ?? 0,
    standing: people.standing[row] ?? "failed",
    effort: people.effort[row] ?? null,
    advice: people.texts[people.advice[row] ?? 0] ?? "",
    action: people.action[row] ?? null,
  }));
  /** @type {typeof everyone} */
  let chosen = [];
  let matches = chosen;

  /** @param {(typeof everyone)[number]} person */
  function cells({ id, group, standing, effort, advice, action }) {
    const figures = [effort?.toPrecision(3) ?? "", advice, action === null ? "" : `${action + 1}`];
    return [id, people.groups[group] ?? "", STANDINGS[standing], ...figures];
  }

  /**
   * Those who are worst off come first.
   * @param {DOMStringMap} filters
   */
  function select({ list, group, standing, within, action }) {
    const order = Object.keys(STANDINGS);
    const standings = standing?.split(" ") ?? order;
    const listed = list ? people.lists[list]?.flatMap((row) => everyone[row] ?? []) : everyone;
    return (listed ?? [])
      .filter((each) => standings.includes(each.standing))
      .filter((each) => !group || each.group === Number(group))
      .filter((each) => !action || each.action === Number(action))
      .filter((each) => !within || (each.effort ?? Infinity) <= Number(within))
      .sort(
        (a, b) =>
          order.indexOf(a.standing) - order.indexOf(b.standing) ||
          (b.effort ?? 0) - (a.effort ?? 0),
      );
  }

  function showMore() {
    for (const row of matches.slice(body.rows.length, body.rows.length + PAGE_SIZE)) {
      const line = body.insertRow();
      for (const text of cells(row)) line.insertCell().textContent = text;
    }
    const [shown, total] = [body.rows.length, matches.length].map((n) => n.toLocaleString("en"));
    byId("shown").textContent = `Showing ${shown} of ${total}.`;
    byId("more").hidden = shown === total;
  }

  function search() {
    const phrase = box.value.trim().toLowerCase();
    matches = chosen.filter(
      (row) => !phrase || cells(row).join(" ").toLowerCase().includes(phrase),
    );
    body.replaceChildren();
    showMore();
  }

  document.addEventListener("click", (event) => {
    const link = /** @type {Element} */ (event.target).closest("a[data-title]");
    if (!(link instanceof HTMLElement)) return;
    event.preventDefault();
    chosen = select(link.dataset);
    byId("people-title").textContent =
      `${link.dataset.title}: ${chosen.length.toLocaleString("en")}`;
    box.value = "";
    search();
    dialog.showModal();
    dialog.scrollTop = 0;
  });
  byId("id-label").textContent = people.idLabel;
  box.addEventListener("input", search);
  box.form?.addEventListener("submit", (event) => event.preventDefault());
  byId("more").addEventListener("click", showMore);
  byId("close").addEventListener("click", () => dialog.close());
  addEventListener("beforeprint", () => {
    for (const folded of document.querySelectorAll("details")) folded.open = true;
  });
})();

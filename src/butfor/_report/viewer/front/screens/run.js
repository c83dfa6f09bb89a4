// `#/runs/1`: a run's summary beside its cases. `#/runs/1/cases/7`: one case.

import { count, fill, h } from "../dom.js";
import { filtersOf, matching } from "../filters.js";
import { advice, caseLink, standing } from "../parts/brief.js";
import { caseBody } from "../parts/case.js";
import { barChart, tiles } from "../parts/charts.js";
import { badge, card, facts, notes } from "../parts/labels.js";
import { caseLinks, caseList } from "../parts/list.js";
import { fault, reading } from "../parts/states.js";
import { openRun } from "../runs.js";

/** @typedef {import("../runs.js").Run} Run */

/** @type {AppScreen} */
export const runScreen = {
  name: "runs",
  tabs: ({ runs = [] }) => runs.map((label, at) => ({ label, path: ["runs", at + 1] })),
  async show(context) {
    const [, place, , number] = context.route.path;
    const run = await openRun(context, place);
    return number ? oneCase(context, run, Number(number)) : allCases(context, run);
  },
};

/** @param {Run} run */
function filtersIn({ state: { overview } }) {
  return filtersOf([overview.statuses, ...overview.charts]);
}

/**
 * @param {Context} context
 * @param {Run} run
 */
async function allCases(context, run) {
  const path = ["runs", run.number];
  const [head, counts, charts, progress] = [
    h("div"),
    h("div"),
    h("div", { class: "stack" }),
    h("div"),
  ];
  const [node, lead] = [h("div", { class: "stack" }), h("div")];
  let filters = filtersIn(run);
  const list = caseList(context, node, {
    total: () => run.state.total,
    isWhole: () => run.isWhole,
    filters: () => filters,
    matches: (query) => matching(run.state.total, run.entries, filters, query),
    async rows(positions, query) {
      const numbers = positions.map((position) => position + 1);
      const briefs = await context.source.briefs(run.number, numbers, context.signal);
      return briefs.map((brief) =>
        h(
          "li",
          {},
          h(
            "div",
            { class: "row" },
            caseLink(path, query, brief.number - 1, brief.title),
            standing(brief),
          ),
          brief.excerpt && h("p", { class: "excerpt" }, brief.excerpt),
          advice(brief),
        ),
      );
    },
  });
  let covered = -1;

  function draw() {
    fill(progress, run.error ? fault(run.error) : !run.isWhole && reading(run, coverage(run)));
    if (covered === run.state.covered) return list.update();
    const { overview } = run.state;
    const focused = node.contains(document.activeElement) && document.activeElement?.id;
    [covered, filters] = [run.state.covered, filtersIn(run)];
    fill(head, facts(overview.about), notes(overview.notes));
    fill(lead, findings(context, run));
    const hint =
      run.state.total > 0 && " Choose any figure or bar to list its cases. Choices combine.";
    fill(
      counts,
      h("p", { class: "quiet counts" }, overview.counts, h("span", {}, hint)),
      tiles(overview.statuses),
    );
    fill(charts, overview.charts.map(barChart), settings(overview), list.jump);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    return list.update();
  }

  const title = h("div", {}, h("h1", {}, run.name), head);
  fill(
    node,
    list.skip,
    title,
    progress,
    lead,
    counts,
    h("div", { class: "columns" }, charts, list.node),
  );
  run.addEventListener("change", draw, { signal: context.signal });
  await draw();
  return { title: run.name, node };
}

/**
 * @param {Context} context
 * @param {Run} run
 */
function findings({ source }, { number, name, state: { overview } }) {
  const items = overview.findings?.map(([text, isAlarm]) =>
    h("li", { class: isAlarm && "alarm" }, text),
  );
  const trouble = h("div");
  async function download() {
    try {
      const page = new Blob([await source.get(`runs/${number}/document`)], { type: "text/html" });
      h("a", { href: URL.createObjectURL(page), download: `${name}.html` }).click();
      fill(trouble);
    } catch (error) {
      fill(trouble, fault(/** @type {Error} */ (error)));
    }
  }
  const button =
    overview.document && h("button", { type: "button", click: download }, overview.document);
  return items && card("Findings", h("ul", { class: "findings" }, items), button, trouble);
}

/** @param {Run} run */
function coverage({ state: { total, covered } }) {
  const partial = `Until all are read, the summary and its filters cover the first ${count(covered)}.`;
  return covered < total ? partial : "The search covers those.";
}

/** @param {Overview} overview */
function settings({ settings: sets }) {
  const lists = sets.map((pairs) => facts(pairs, "settings"));
  return sets.length > 0 && h("details", { class: "card" }, h("summary", {}, "Settings"), lists);
}

/**
 * @param {Context} context
 * @param {Run} run
 * @param {number} number
 */
async function oneCase({ source, route, signal }, run, number) {
  /** @type {Case} */
  const found = await source.get(`runs/${run.number}/cases/${number}`, signal);
  const matches = matching(run.state.total, run.entries, filtersIn(run), route.query);
  const node = h(
    "article",
    { class: "stack" },
    caseLinks(["runs", run.number], route.query, matches, number - 1),
    h(
      "div",
      {},
      h("div", { class: "row" }, h("h1", {}, found.title), badge(found)),
      facts(found.about),
    ),
    caseBody(found, found.status === "failed" ? [] : run.state.overview.notes),
  );
  return { title: found.title, node };
}

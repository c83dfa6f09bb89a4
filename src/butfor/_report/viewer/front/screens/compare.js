// `#/compare/1/2`: how two runs differ. `#/compare/1/2/cases/7`: one case in both.

import { difference, differenceBars, paired } from "../comparison.js";
import { fill, h } from "../dom.js";
import { matching } from "../filters.js";
import { advice, caseLink, standing } from "../parts/brief.js";
import { caseBody } from "../parts/case.js";
import { barChart } from "../parts/charts.js";
import { badge, card, facts } from "../parts/labels.js";
import { caseLinks, caseList } from "../parts/list.js";
import { empty, reading } from "../parts/states.js";
import { href } from "../router.js";
import { openRun } from "../runs.js";
import { ApiError } from "../source.js";

/** @typedef {import("../runs.js").Run} Run */
/** @typedef {ReturnType<typeof compared>} Comparison */

/** Milliseconds to wait for the runs before showing how far they are. */
const PATIENCE = 1000;

/** @type {AppScreen} */
export const compareScreen = {
  name: "compare",
  tabs: ({ runs = [] }) => (runs.length > 1 ? [{ label: "Compare", path: ["compare"] }] : []),
  async show(context) {
    const [, first = "1", second = "2", , number] = context.route.path;
    const runs = await Promise.all([openRun(context, first), openRun(context, second)]);
    const loaded = Promise.all(runs.map((run) => run.loaded));
    await Promise.race([loaded, new Promise((resolve) => setTimeout(resolve, PATIENCE))]);
    for (const { error } of runs) if (error) throw error;
    if (!runs.every((run) => run.isWhole)) return waiting(context, runs);
    const comparison = compared(runs);
    return number ? oneCase(context, comparison, Number(number)) : allCases(context, comparison);
  },
};

/**
 * @param {Context} context
 * @param {[Run, Run]} runs
 */
function waiting({ signal, refresh }, runs) {
  const bars = h("div", { class: "stack" });
  function draw() {
    if (runs.some((run) => run.error) || runs.every((run) => run.isWhole)) refresh();
    else
      fill(
        bars,
        runs.map((run) => reading(run, `The comparison needs all of ${run.name}.`)),
      );
  }
  for (const run of runs) run.addEventListener("change", draw, { signal });
  draw();
  return { title: "Compare", node: h("div", { class: "stack" }, h("h1", {}, "Compare"), bars) };
}

/** @param {[Run, Run]} runs */
function compared(runs) {
  const [first, second] = runs;
  const { pairs, byId } = paired(first.entries, second.entries);
  const both = pairs.map(([a, b]) => [first.entries[a ?? -1], second.entries[b ?? -1]]);
  const differences = both.map(([a, b]) => difference(a, b));
  const { bars, filters } = differenceBars(differences);
  /** @param {number} position */
  const isAlike = (position) => Number(differences[position]?.[0].startsWith("same"));
  const entries = both.map(([a, b]) => {
    const [id, words, ...rest] = /** @type {Entry} */ (a ?? b);
    return /** @type {Entry} */ ([id, a && b ? `${words} ${b[1]}` : words, ...rest]);
  });
  /** @param {URLSearchParams} query */
  const matches = (query) => {
    const positions = matching(pairs.length, entries, filters, query);
    return query.has("q") ? positions : positions.sort((a, b) => isAlike(a) - isAlike(b));
  };
  const path = ["compare", first.number, second.number];
  return { runs, pairs, byId, bars, filters, matches, path };
}

/**
 * @param {Context} context
 * @param {Comparison} comparison
 */
async function allCases(context, { runs, pairs, byId, bars, filters, matches, path }) {
  /** @type {(side: 0 | 1, positions: number[]) => Promise<(Brief | undefined)[]>} */
  async function briefs(side, positions) {
    const numbers = positions.map((position) => (pairs[position]?.[side] ?? -1) + 1);
    const present = numbers.filter(Boolean);
    const found = await context.source.briefs(runs[side].number, present, context.signal);
    return numbers.map((number) => (number ? found.shift() : undefined));
  }
  /** @type {(run: Run, brief: Brief | undefined) => HTMLElement} */
  const side = ({ name }, brief) =>
    h(
      "div",
      {},
      h("div", { class: "row" }, h("span", { class: "label" }, name), brief && standing(brief)),
      brief ? advice(brief) : h("p", { class: "quiet" }, "Not in this run."),
    );
  const node = h("div", { class: "stack" });
  const list = caseList(context, node, {
    total: () => pairs.length,
    isWhole: () => true,
    filters: () => filters,
    matches,
    async rows(positions, query) {
      const [firsts, seconds] = await Promise.all([briefs(0, positions), briefs(1, positions)]);
      return positions.map((position, at) => {
        const { title = "", excerpt } = firsts[at] ?? seconds[at] ?? {};
        return h(
          "li",
          {},
          caseLink(path, query, position, title),
          excerpt && h("p", { class: "excerpt" }, excerpt),
          h("div", { class: "pair" }, side(runs[0], firsts[at]), side(runs[1], seconds[at])),
        );
      });
    },
  });
  const chart = barChart({
    key: "difference",
    title: "What differs",
    caption: `Cases are matched by their ${byId ? "identifier" : "input"}. Those that differ are listed first.`,
    reading: "Worse is a move from “nothing to explain”, or to “none found” or “failed”.",
    exclusive: true,
    bars,
    omitted: 0,
  });
  const title = `${runs[0].name} and ${runs[1].name}`;
  fill(
    node,
    list.skip,
    h("div", {}, h("h1", {}, title), picker(context.contents.runs ?? [], runs)),
    h(
      "div",
      { class: "columns" },
      h("div", { class: "stack" }, chart, sideBySide(runs), list.jump),
      list.node,
    ),
  );
  await list.update();
  return { title, node };
}

/**
 * @param {string[]} names
 * @param {[Run, Run]} runs
 */
function picker(names, [{ number: first }, { number: second }]) {
  /** @type {(label: string, chosen: number, path: (number: number) => number[]) => Node} */
  const choice = (label, chosen, path) =>
    h(
      "nav",
      { class: "row picker", "aria-label": label },
      h("span", { class: "label" }, label),
      names.map((name, at) =>
        h(
          "a",
          { href: href(["compare", ...path(at + 1)]), "aria-current": at + 1 === chosen && "true" },
          name,
        ),
      ),
    );
  return (
    names.length > 2 && [
      choice("First run", first, (number) => [number, number === second ? first : second]),
      choice("Second run", second, (number) => [number === first ? second : first, number]),
    ]
  );
}

/**
 * Each figure of the two summaries, and the settings in which the runs differ.
 * @param {[Run, Run]} runs
 */
function sideBySide(runs) {
  const overviews = runs.map(({ state }) => state.overview);
  const charts = overviews.map(({ statuses, charts }) => [statuses, ...charts]);
  /** @type {(title: string, caption: string, sides: Fact[][], absent: string) => Node | false} */
  function table(title, caption, sides, absent) {
    const [names, values] = [
      new Set(sides.flat().map(([name]) => name)),
      sides.map((s) => new Map(s)),
    ];
    const head = ["Name", ...runs.map(({ name }) => name)].map((name) =>
      h("th", { scope: "col" }, name),
    );
    const rows = [...names].map((name) =>
      h(
        "tr",
        {},
        h("th", { scope: "row" }, name),
        values.map((side) => h("td", {}, side.get(name) ?? absent)),
      ),
    );
    const content = h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows));
    return names.size > 0 && card(title, caption && h("p", { class: "quiet" }, caption), content);
  }
  const kinds = new Map(charts.flat().map((chart) => [chart.key, chart]));
  const figures = [...kinds.values()].map(({ key, title, caption, reading, omitted }) => {
    const bars = charts.map((own) => own.find((chart) => chart.key === key)?.bars ?? []);
    const leading = new Set(bars.flatMap((own) => own.slice(0, 12).map(({ name }) => name)));
    const sides = bars.map((own) =>
      own
        .filter(({ name }) => leading.has(name))
        .map(({ name, figure }) => /** @type {Fact} */ ([name, figure])),
    );
    return table(title, `${caption} ${reading}`.trim(), sides, omitted ? "not listed" : "none");
  });
  const made = overviews.map(({ about, settings }) => [...about, ...(settings[0] ?? [])]);
  const unlike = made.map((own, side) =>
    own.filter(([name, value]) => new Map(made[1 - side]).get(name) !== value),
  );
  return [table("How the runs were made", "Only what differs.", unlike, "not set"), ...figures];
}

/**
 * @param {Context} context
 * @param {Comparison} comparison
 * @param {number} number
 */
async function oneCase({ source, route, signal }, { runs, pairs, matches, path }, number) {
  const pair = pairs[number - 1];
  if (!pair) throw new ApiError("These runs have no such case.", 404);
  /** @type {(Case | undefined)[]} */
  const found = await Promise.all(
    runs.map((run, side) => {
      const position = pair[side];
      if (position === undefined) return undefined;
      return source.get(`runs/${run.number}/cases/${position + 1}`, signal);
    }),
  );
  const sides = runs.map(({ name, state }, side) => {
    const own = found[side];
    return h(
      "section",
      { class: "stack", "aria-label": name },
      h(
        "div",
        {},
        h("div", { class: "row" }, h("h2", {}, name), own && badge(own)),
        own && facts(own.about),
      ),
      own ? caseBody(own, state.overview.notes) : empty("Not in this run."),
    );
  });
  const title = (found[0] ?? found[1])?.title ?? "";
  const links = caseLinks(path, route.query, matches(route.query), number - 1);
  const node = h(
    "article",
    { class: "stack" },
    links,
    h("h1", {}, title),
    h("div", { class: "pair wide" }, sides),
  );
  return { title, node };
}

// One input's screen: edit it, run it, search it, and read what came of that.

import { fill, h } from "../dom.js";
import { card, facts, notes } from "../parts/labels.js";
import { empty } from "../parts/states.js";
import { href, replaceRoute } from "../router.js";
import { request } from "../source.js";
import { ask, save } from "./api.js";
import { draftOf } from "./draft.js";
import { begin, cancelled, follow, spending } from "./jobs.js";
import { comparisonCard, findingsCard } from "./results.js";

/**
 * @param {string} label
 * @param {number} value
 * @param {number} max
 */
function numberField(label, value, max) {
  const box = h("input", { type: "number", min: 1, max, value, required: true });
  return { box, node: h("label", {}, label, box) };
}

/**
 * @param {TextContents} about
 * @param {string} id
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 * @returns {Promise<Shown>}
 */
export async function workspace(about, id, query, signal) {
  const isPrompt = about.kind === "prompt";
  const by = new URLSearchParams({ unit: query.get("unit") ?? about.units[0] ?? "" });
  /** @type {(name: string) => Promise<InputOutline>} */
  const read = (name) => ask(`inputs/${encodeURIComponent(name)}?${by}`, undefined, signal);
  const original = await read(id);
  const first = query.has("edit") ? await read(query.get("edit") ?? "") : original;
  const off = new Set((query.get("off")?.split(",") ?? []).map(Number));
  const jobs = { search: query.get("search") ?? first.search, trial: query.get("trial") };

  const [slot, said] = [h("div"), h("p", { class: "quiet", role: "status" })];
  const [findings, outcome] = [h("div"), h("div")];
  const stale = h(
    "p",
    { class: "stale", hidden: true },
    "You have edited the input since. Run it again.",
  );
  /** The draft's mark when the comparison on the screen was run. */
  let ranAs = "";
  /** The input of the search on the screen, and what is said once the draft is another. */
  let searched = "";
  const elsewhere = h("p", { class: "quiet" });
  let [isBusy, runs] = [false, Math.floor(Math.random() * 1e9)];

  /** @param {Error} error */
  function failed(error) {
    if (signal.aborted) return;
    said.textContent = "";
    alarm.textContent = error.message;
  }
  const alarm = h("p", { role: "alert" });
  const draft = draftOf(about, original.id, first, off, { changed, failed, signal });

  function changed() {
    if (signal.aborted) return;
    const place = draft.place();
    const state = {
      edit: place.id !== original.id && place.id,
      unit: place.unit !== about.units[0] && place.unit,
      off: place.off.join(),
      ...jobs,
    };
    const kept = Object.entries(state).filter(([, value]) => value);
    replaceRoute(href(["inputs", id], new URLSearchParams(/** @type {string[][]} */ (kept))));
    stale.hidden = !ranAs || ranAs === draft.mark();
    elsewhere.hidden = searched === place.id;
    alarm.textContent = "";
  }

  /**
   * @param {BeforeAndAfter} view
   * @param {string} origin
   */
  function compare(view, origin, mark = "") {
    ranAs = mark;
    const node = comparisonCard(view, origin);
    node.firstChild?.after(stale);
    stale.hidden = !ranAs || ranAs === draft.mark();
    fill(outcome, node);
  }

  /** @param {HTMLElement} holder */
  function goTo(holder) {
    const heading = holder.querySelector("h2");
    heading?.setAttribute("tabindex", "-1");
    heading?.focus();
  }

  /** @param {Job} job */
  async function showSearch(job) {
    /** @type {Findings} */
    const found = await ask(`jobs/${job.id}/words`, undefined, signal);
    await draft.highlight(job.input);
    /** @param {number} at */
    function show(at) {
      const which = found.inputs.length > 1 ? `, for option ${at + 1}` : "";
      const view = found.views[at];
      if (view) compare(view, `From the search${which}.`);
    }
    const download = async () =>
      save("result.jsonl", await (await request(`jobs/${job.id}/line`)).blob());
    const node = findingsCard(found, spending(job), {
      show(at) {
        show(at);
        goTo(outcome);
      },
      use: (at) => draft.open(found.inputs[at] ?? "").then(() => goTo(draft.node), failed),
      download: () => download().catch(failed),
    });
    searched = job.input;
    const what = searched === original.id ? "the original" : "another edit";
    elsewhere.textContent = `This search was of ${what}, and not of the text as it stands.`;
    elsewhere.hidden = searched === draft.place().id;
    node.firstChild?.after(elsewhere);
    fill(findings, node);
    outcome.before(findings);
    show(0);
    return `The search has ended: ${found.case.statusText}.`;
  }

  /**
   * @param {Job} job
   * @param {string} mark
   */
  async function showTrial(job, mark) {
    /** @type {BeforeAndAfter} */
    const view = await ask(`jobs/${job.id}/words`, undefined, signal);
    compare(view, `From your run: ${spending(job)}.`, mark);
    outcome.after(findings);
    const { lead = "", verdict } = view.sides.at(-1) ?? {};
    return `${view.sides.length > 1 ? "After your edit: " : ""}${lead}${verdict ? ` Verdict: ${verdict[0]}.` : ""}`;
  }

  /**
   * @param {Job} started
   * @param {string} mark
   * @param {boolean} takesFocus
   */
  async function finish(started, mark, takesFocus) {
    const job = await follow(slot, started, signal, takesFocus);
    if (job.state === "failed") throw new Error(job.error ?? "");
    if (job.state === "cancelled") said.textContent = cancelled(job);
    else
      said.textContent = await (job.action === "search" ? showSearch(job) : showTrial(job, mark));
  }

  /**
   * One job at a time. Afterwards the keyboard is back where it was.
   * @param {() => Promise<void>} work
   */
  async function busy(work) {
    if (isBusy) return;
    const from = /** @type {HTMLElement | null} */ (document.activeElement);
    /** @param {boolean} state */
    const set = (state) => {
      isBusy = state;
      for (const button of starters) button.ariaDisabled = `${state}`;
    };
    set(true);
    said.textContent = alarm.textContent = "";
    await work().catch(failed);
    const hadFocus = slot.contains(document.activeElement);
    fill(slot);
    set(false);
    if (hadFocus) (from?.isConnected && from !== document.body ? from : starters[0])?.focus();
  }

  /** @param {JobAction} action */
  async function start(action) {
    const field = [outputs, answers, budget].find(({ box }) => !box.checkValidity());
    if (field) {
      options.open = true;
      field.box.reportValidity();
      return;
    }
    let mark = draft.mark();
    const made = await draft.made();
    const asked =
      action === "search"
        ? {
            count: answers.box.valueAsNumber,
            max_samples: budget.box.valueAsNumber,
            target: target.value || undefined,
          }
        : { beside: original.id, samples: outputs.box.valueAsNumber, seed: runs++ };
    const job = await begin(slot, action, { input: made.id, ...asked }, about.asksFirst, signal);
    if (!job) {
      said.textContent = "Nothing was spent.";
      return;
    }
    if (mark === draft.mark() && (action === "search" || draft.isTyping())) {
      draft.settle(made);
      mark = draft.mark();
    }
    Object.assign(jobs, { trial: null }, { [action]: job.id });
    changed();
    await finish(job, mark, action === "search");
  }

  /** The jobs in the address, which go on while the page is away. */
  async function resume() {
    for (const name of [jobs.search, jobs.trial]) {
      if (!name) continue;
      /** @type {Job} */
      const job = await ask(`jobs/${encodeURIComponent(name)}`, undefined, signal);
      const isCurrent = job.action === "search" || job.input === (await draft.made()).id;
      await finish(job, isCurrent ? draft.mark() : "earlier", false).catch(failed);
    }
  }

  const outputs = numberField("Outputs in a run", ...about.outputs);
  const answers = numberField("Most answers", ...about.answers);
  const budget = numberField("Most samples in a search", about.mostSamples, about.mostSamples);
  const labels = about.labels.map((label) =>
    h("option", { value: label, selected: label === about.target }, label),
  );
  const runnerUp = h("option", { value: "opposite" }, "The runner-up");
  const target = h("select", {}, !isPrompt && runnerUp, labels);
  const options = h(
    "details",
    {},
    h("summary", {}, "Options"),
    h(
      "div",
      { class: "knobs" },
      isPrompt ? outputs.node : h("label", {}, "Label to reach", target),
      answers.node,
      budget.node,
    ),
  );
  /** @param {JobAction} action */
  const press = (action) => () => busy(() => start(action));
  const starters = [
    h("button", { type: "button", class: "primary", click: press("trial") }, "Run"),
    h(
      "button",
      { type: "button", click: press("search") },
      isPrompt ? "Find the causes" : "Find what flips it",
    ),
  ];
  draft.node.append(
    h("div", { class: "launch" }, h("div", { class: "row" }, starters), options, slot, said, alarm),
  );
  draft.node.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) press("trial")();
  });
  const invitation = isPrompt
    ? "Run the request to read its outputs, or have butfor find the causes of the trait."
    : "Run the input to see the decision, or have butfor find the smallest edit that flips it.";
  fill(outcome, card("Before and after", empty(invitation)));
  if (jobs.search || jobs.trial) busy(resume);

  const node = h(
    "div",
    { class: "stack live" },
    h(
      "div",
      {},
      h("a", { href: href(["inputs"]) }, "← All inputs"),
      h("h1", {}, original.title),
      facts(about.about),
      notes(about.notes),
    ),
    h("div", { class: "columns" }, draft.node, h("div", { class: "stack" }, findings, outcome)),
  );
  return { title: original.title, node };
}

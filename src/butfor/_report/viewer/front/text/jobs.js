// A job from its estimate to its end: the user's agreement, progress, cost and cancelling.

import { count, fill, h, plural } from "../dom.js";
import { notes } from "../parts/labels.js";
import { ask } from "./api.js";

const ROUTES = { search: "searches", trial: "trials" };
const NAMES = { search: "search", trial: "run" };
/** Milliseconds between looks at a job, at first and at most. */
const [SOONEST, LATEST] = [30, 400];

/** @type {Amount | undefined} What the user has agreed to for each run, until the page reloads. */
let standing;

/**
 * @param {Amount} most
 * @param {Amount | undefined} limit
 */
function isWithin(most, limit) {
  const names = /** @type {const} */ (["samples", "input_tokens", "output_tokens"]);
  return limit !== undefined && names.every((name) => most[name] <= limit[name]);
}

/** @param {Job} job */
export function spending({ spent: { samples, requests, tokens, seconds } }) {
  const paid = requests > 0 && `${plural(tokens, "token")} in ${plural(requests, "request")}`;
  const time = `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return [plural(samples, "sample"), paid, time].filter(Boolean).join(" · ");
}

/**
 * Show the estimate in `slot`, and wait for the answer.
 * @param {HTMLElement} slot
 * @param {JobAction} action
 * @param {CostEstimate} estimate
 * @returns {Promise<boolean>}
 */
function agreement(slot, action, { most, likely, notes: caveats }) {
  const hasTokens = most.output_tokens > 0;
  /** @type {(name: string, amount: Amount, digits?: number) => Node} */
  const row = (name, { samples, input_tokens, output_tokens }, digits = 20) => {
    const figures = hasTokens ? [samples, input_tokens, output_tokens] : [samples];
    const cells = figures.map((n) => h("td", {}, count(Number(n.toPrecision(digits)))));
    return h("tr", {}, h("th", { scope: "row" }, name), cells);
  };
  const columns = ["Cost", "Samples", ...(hasTokens ? ["Tokens read", "Tokens written"] : [])];
  const usual = action === "search" ? "With one clear cause" : "Likely";
  const table = h(
    "table",
    {},
    h("thead", {}, h("tr", {}, ...columns.map((name) => h("th", { scope: "col" }, name)))),
    h(
      "tbody",
      {},
      likely && (hasTokens || action === "search") && row(usual, likely, 2),
      row("At most", most),
    ),
  );
  const again = h("input", { type: "checkbox" });
  return new Promise((answer) => {
    function agree() {
      if (again.checked) standing = most;
      answer(true);
    }
    const decline = () => answer(false);
    /** @param {KeyboardEvent} event */
    const keydown = (event) => event.key === "Escape" && decline();
    const title = `This ${NAMES[action]} may cost money`;
    const panel = h(
      "div",
      { class: "estimate", role: "group", "aria-label": title, tabindex: -1, keydown },
      h("h3", {}, title),
      table,
      notes(caveats),
      action === "trial" &&
        h("label", { class: "check" }, again, "Do not ask again for runs up to this size"),
      h(
        "div",
        { class: "row" },
        h("button", { type: "button", class: "primary", click: agree }, "Agree and start"),
        h("button", { type: "button", click: decline }, "Not now"),
      ),
    );
    fill(slot, panel);
    // Not the button: a key that is held down must not agree.
    panel.focus();
  });
}

/**
 * @param {HTMLElement} slot
 * @param {JobAction} action
 * @param {object} body
 * @param {boolean} asksFirst
 * @param {AbortSignal} signal
 * @returns {Promise<Job | undefined>} Nothing, if the user declines.
 */
export async function begin(slot, action, body, asksFirst, signal) {
  if (!asksFirst) return ask(ROUTES[action], body);
  fill(slot, h("p", { class: "quiet" }, "Estimating the cost…"));
  /** @type {CostEstimate} */
  const estimate = await ask(`${ROUTES[action]}/estimate`, body, signal);
  const isAgreed = action === "trial" && isWithin(estimate.most, standing);
  if (!(isAgreed || (await agreement(slot, action, estimate)))) return undefined;
  return ask(ROUTES[action], { ...body, agree_to: estimate.most });
}

/**
 * Show a job's progress in `slot` until it ends.
 * @param {HTMLElement} slot
 * @param {Job} first
 * @param {AbortSignal} signal
 * @param {boolean} takesFocus
 */
export async function follow(slot, first, signal, takesFocus) {
  let job = first;
  const [title, figures] = [h("b"), h("p", { class: "quiet" })];
  const bar = h("progress", { "aria-label": "Samples used", max: job.most_samples });
  async function cancel() {
    title.textContent = "Cancelling…";
    // If the server is gone, the next look at the job says so.
    await ask(`jobs/${job.id}/cancel`, {}).catch(() => {});
  }
  const button = h("button", { type: "button", click: cancel }, "Cancel");
  const panel = h("div", { class: "progress", tabindex: -1 }, title, button, bar, figures);
  const hadFocus = slot.contains(document.activeElement);
  fill(slot, panel);
  if (takesFocus || hadFocus) panel.focus();
  for (let pause = SOONEST; job.state === "waiting" || job.state === "running"; pause *= 1.5) {
    const doing = job.action === "search" ? "Searching…" : "Running…";
    title.textContent = job.state === "waiting" ? "Waiting for the model…" : doing;
    if (job.spent.samples) bar.value = job.spent.samples;
    const limit =
      job.action === "search" ? `. It stops by ${plural(job.most_samples, "sample")}.` : "";
    figures.textContent = spending(job) + limit;
    await new Promise((done) => setTimeout(done, Math.min(pause, LATEST)));
    job = await ask(`jobs/${job.id}`, undefined, signal);
  }
  return job;
}

/** @param {Job} job */
export function cancelled(job) {
  const late = job.spent.requests ? " Requests that were under way may still be billed." : "";
  return `The ${NAMES[job.action]} was cancelled after ${spending(job)}.${late}`;
}

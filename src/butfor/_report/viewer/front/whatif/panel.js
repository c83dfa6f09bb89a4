// The card of advice: the preference, the result for the values in the form, and what to do with it.

import { fill, h } from "../dom.js";
import { fault, loading } from "../parts/states.js";
import { adviceBody, reasonsAndNotes, relaxationBody } from "./advice.js";
import { menu } from "./limits.js";

const MOST_CHANGES = { "": "Any number", 1: "1", 2: "2", 3: "3", 4: "4", 5: "5" };

/**
 * @typedef {object} Actions
 * @property {() => void} changed The preference or the most changes has been set.
 * @property {(position: number) => void} apply
 * @property {(limit: Relaxation) => void} lift
 * @property {() => void} letter
 * @property {() => Promise<void>} rules
 */

export class Panel {
  heading = h("h2", { tabindex: -1 }, "Advice");
  #options = h("div", { class: "limits" });
  #meaning = h("p", { class: "quiet" });
  #body = h("div", { class: "result" }, loading("Searching…"));
  #relaxing = h("div", { class: "result" });
  #news = h("p", { class: "unseen", role: "status" });
  #trouble = h("p", { class: "fault", role: "alert" });

  /**
   * @param {TableContents} contents
   * @param {Settings} settings
   * @param {Actions} actions
   */
  constructor(contents, settings, actions) {
    this.contents = contents;
    this.settings = settings;
    this.actions = actions;
    const rules = () => actions.rules().catch((error) => this.warn(error.message));
    this.letter = h(
      "button",
      { type: "button", class: "primary", click: actions.letter },
      "Letter",
    );
    this.rules = h("button", { type: "button", click: rules }, "Download the rules");
    this.node = h(
      "section",
      { class: "card advice" },
      h("div", { class: "row" }, this.heading, this.letter, this.rules),
      this.#trouble,
      this.#options,
      this.#meaning,
      this.#news,
      this.#body,
    );
    this.drawOptions();
    this.wait();
  }

  drawOptions() {
    const { settings, contents } = this;
    const prefer = () => settings.prefer ?? contents.prefer;
    const explain = () =>
      fill(this.#meaning, contents.preferences.find(([n]) => n === prefer())?.[2]);
    const names = Object.fromEntries(contents.preferences.map(([name, label]) => [name, label]));
    fill(
      this.#options,
      menu("Kind of advice", names, prefer(), (name) => {
        settings.prefer = name;
        explain();
        this.actions.changed();
      }),
      menu("Most changes", MOST_CHANGES, settings.most, (most) => {
        settings.most = Number(most) || undefined;
        this.actions.changed();
      }),
    );
    explain();
  }

  /** What is shown is no longer about the form, so it cannot be applied or printed. */
  wait() {
    this.#state(true, false);
  }

  /**
   * @param {boolean} isBusy
   * @param {boolean} isUsable
   */
  #state(isBusy, isUsable) {
    this.node.ariaBusy = `${isBusy}`;
    this.#body.inert = isBusy;
    this.letter.disabled = !isUsable;
    this.warn("");
  }

  /** @param {string} words */
  warn(words) {
    this.#trouble.textContent = words;
  }

  /** @param {string} words Why there is no advice. */
  blank(words) {
    fill(this.#body, h("p", { class: "state" }, words));
    this.#state(false, false);
  }

  /**
   * @param {Error} error
   * @param {() => void} retry
   */
  fail(error, retry) {
    fill(this.#body, fault(error, retry));
    this.#state(false, false);
  }

  /**
   * @param {Explained} explained
   * @param {string[]} told
   */
  show(explained, told) {
    const found = explained.words.case;
    fill(this.#relaxing, found.status === "none_found" && loading("Trying without each limit…"));
    this.#relaxing.ariaBusy = `${found.status === "none_found"}`;
    const body = adviceBody(explained, this.actions.apply);
    fill(this.#body, body, this.#relaxing, reasonsAndNotes(found, told));
    const options = found.answers.length;
    this.#news.textContent = options ? `Options found: ${options}.` : found.why;
    this.#state(false, true);
  }

  /** @param {Relaxation[] | Error} limits */
  showRelaxations(limits) {
    const body = Array.isArray(limits) ? relaxationBody(limits, this.actions.lift) : fault(limits);
    fill(this.#relaxing, body);
    this.#relaxing.ariaBusy = "false";
  }

  /** @param {number | undefined} position The option that is in the form. */
  mark(position) {
    for (const [at, button] of this.#body.querySelectorAll(".apply").entries()) {
      button.ariaPressed = `${at === position}`;
    }
  }
}

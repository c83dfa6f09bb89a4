// One person's what-if. An edit asks for a score, and once the values rest, for advice.

import { fill, h, plural } from "../dom.js";
import { facts, notes } from "../parts/labels.js";
import { Field } from "./field.js";
import { formCard } from "./form.js";
import { latest } from "./latest.js";
import { download, openLetter } from "./letter.js";
import { constraints, lift } from "./limits.js";
import { meter } from "./meter.js";
import { Panel } from "./panel.js";

/** Milliseconds without an edit, after which a search is worth slowing the next score for. */
const REST = 40;
/** The same for a search without each limit, which is many searches. */
const LONG_REST = 300;

/**
 * @typedef {object} Setting
 * @property {Ask} ask
 * @property {TableContents} contents
 * @property {AbortSignal} signal
 * @property {boolean} canPrint
 * @property {Partial<Settings>} [saved]
 * @property {(settings: Settings) => void} [save]
 */

/**
 * @param {Setting} setting
 * @param {number} number From 1, or 0 for somebody who is typed in.
 * @param {Node | false} back
 * @returns {Promise<Shown>}
 */
export async function whatIf(setting, number, back) {
  /** @type {Person} */
  const person = await setting.ask("person", { number }, setting.signal);
  const { node } = new WhatIf(setting, person, number === 0, back);
  return { title: person.title, node };
}

class WhatIf {
  /**
   * An option that is being tried. Advice and the letter stay those of the values beneath it.
   * @type {{ position: number, changes: Cells } | undefined}
   */
  trial;
  /** @type {Scored | undefined} */
  scored;
  /** @type {Explained | undefined} */
  explained;
  /** Counts whatever makes advice stale. */
  version = 0;
  timer = 0;
  lastEdit = 0;
  notes = h("div");
  banner = h("div", { class: "trial row", hidden: true });

  /**
   * @param {Setting} setting
   * @param {Person} person
   * @param {boolean} isNew
   * @param {Node | false} back
   */
  constructor(setting, person, isNew, back) {
    const { saved = {}, signal, contents } = setting;
    this.setting = setting;
    this.person = person;
    this.isNew = isNew;
    // A column may be called "constructor".
    const own = (/** @type {object=} */ given) => Object.assign(Object.create(null), given);
    /** @type {Settings} */
    this.settings = { ...saved, changes: own(saved.changes), limits: own(saved.limits) };
    this.askScore = latest((during, isLatest) => this.score(during, isLatest), signal);
    this.askAdvice = latest((during) => this.advise(during), signal);
    this.askRelax = latest((during) => this.relax(during), signal);
    this.fields = person.columns.map((column) => this.field(column));
    this.form = formCard(this.fields, (field) => this.isTouched(field), this.askScore);
    this.panel = new Panel(contents, this.settings, {
      changed: () => this.limited(),
      apply: (position) => this.apply(position),
      lift: (limit) => this.lift(limit),
      letter: () => this.letter(),
      rules: async () => download("rules.toml", await setting.ask("rules", this.request())),
    });
    this.meter = meter(() => {
      this.panel.node.scrollIntoView();
      this.panel.heading.focus({ preventScroll: true });
    });
    this.meter.node.append(this.banner);
    this.work = h("div", { class: "work" }, this.form.node, this.panel.node);
    const parts = [back, this.header(), this.meter.node, this.notes, this.work];
    this.node = h("div", { class: "stack whatif" }, parts);
    this.edited();
  }

  header() {
    const { person, settings } = this;
    const reset = h("button", { type: "button", click: () => this.reset() }, "Start again");
    const name = h("input", { value: settings.id ?? "", maxlength: 200, autocomplete: "off" });
    name.addEventListener("input", () => {
      settings.id = name.value.trim() || undefined;
      this.limited();
    });
    const label = h("span", { class: "label" }, "Reference, for the letter");
    return h(
      "div",
      { class: "who" },
      h(
        "div",
        {},
        h("h1", {}, person.title),
        person.names && h("p", { class: "lead" }, person.names),
        facts(this.setting.contents.about),
      ),
      this.isNew && h("label", { class: "labelled" }, label, name),
      reset,
    );
  }

  /** @param {Column} column */
  field(column) {
    const { name } = column;
    this.settings.limits[name] ??= {};
    return new Field(column, this.person.values[name] ?? null, this.settings.limits[name], {
      edit: (value) => this.edit(name, value),
      refuse: () => this.edit(name),
      limit: () => this.limited(),
    });
  }

  /** @param {Field} field */
  isTouched({ column: { name }, limits }) {
    return name in this.changes() || Object.values(limits).some((each) => each !== undefined);
  }

  /** @returns {Cells} */
  changes() {
    return Object.assign(Object.create(null), this.settings.changes, this.trial?.changes);
  }

  /**
   * An edit on top of an option makes the option's values the form's own.
   * @param {string} name
   * @param {Cell} [value] None where what was typed cannot be read.
   */
  edit(name, value) {
    const [{ changes }, all] = [this.settings, this.changes()];
    for (const { column } of this.fields) {
      const tried = all[column.name];
      const follows = column.derived && !(column.name in changes);
      if (tried !== undefined && !follows) changes[column.name] = tried;
    }
    if (value !== undefined) changes[name] = value;
    if (!this.isNew && value === this.person.values[name]) delete changes[name];
    this.edited();
  }

  edited() {
    this.trial = undefined;
    this.stale();
    this.showValues();
    this.askScore();
  }

  limited() {
    if (this.trial) return this.edited();
    this.stale();
    this.showFaults();
    if (this.scored) this.adviseSoon();
    else this.askScore();
  }

  stale() {
    [this.version, this.explained] = [this.version + 1, undefined];
    this.lastEdit = performance.now();
    clearTimeout(this.timer);
    this.panel.wait();
  }

  adviseSoon() {
    clearTimeout(this.timer);
    this.timer = setTimeout(this.askAdvice, this.lastEdit + REST - performance.now());
  }

  reset() {
    for (const field of this.fields) {
      for (const key of Object.keys(field.limits)) Reflect.deleteProperty(field.limits, key);
      field.discard();
      field.drawLimits();
    }
    this.settings.changes = Object.create(null);
    this.settings.most = this.settings.prefer = undefined;
    this.panel.drawOptions();
    this.edited();
  }

  /** @param {number} position Applying the same one again takes it back. */
  apply(position) {
    const moves = this.explained?.counterfactuals[position]?.changes ?? [];
    const changes = Object.fromEntries(moves.map(({ feature, after }) => [feature, after]));
    this.trial = this.trial?.position === position ? undefined : { position, changes };
    this.form.filter();
    this.showValues();
    this.askScore();
  }

  /** @param {Relaxation} limit */
  lift(limit) {
    lift(this.settings, limit);
    this.fields.find(({ column }) => column.name === limit.column)?.drawLimits();
    this.panel.drawOptions();
    this.panel.heading.focus();
    this.limited();
  }

  /** @param {Cells} [computed] The values of derived columns, once they are known. */
  showValues(computed) {
    const [changes, { trial }] = [this.changes(), this];
    this.scored = computed && this.scored;
    for (const field of this.fields) {
      const { name, derived, computed: isComputed } = field.column;
      if (derived && !computed && !(name in changes) && field.control.box.value) continue;
      const given = name in changes ? changes[name] : (computed ?? this.person.values)[name];
      const value = given ?? null;
      const isTypical = this.isNew && !isComputed && !(name in changes);
      const isChanged = !this.isNew && value !== field.recorded;
      const was =
        isChanged && !isComputed ? `On record: ${field.control.text(field.recorded)}` : "";
      field.show(value, isTypical ? "A typical value" : was);
      field.node.classList.toggle("changed", isChanged);
      field.node.classList.toggle("tried", Object.hasOwn(trial?.changes ?? {}, name));
    }
    this.panel.mark(trial?.position);
    this.banner.hidden = !trial;
    if (trial && !computed) {
      const undo = () => {
        this.apply(trial.position);
        this.panel.heading.focus({ preventScroll: true });
      };
      const words = `Option ${trial.position + 1} is in the form. The letter is for the values before it.`;
      fill(this.banner, h("span", {}, words), h("button", { type: "button", click: undo }, "Undo"));
    }
  }

  /**
   * Each fault goes beside its column.
   * @param {Error & { field?: string }} [error]
   */
  showFaults(error) {
    const [, name] = /^(?:row|changes|curves|constraints)\.(.*)$/s.exec(error?.field ?? "") ?? [];
    for (const field of this.fields)
      field.showFault(field.column.name === name ? error?.message : "");
  }

  /** @param {"value" | "limits"} part */
  faulty(part) {
    return this.fields.find(({ faults }) => faults[part])?.column.label;
  }

  /**
   * @param {AbortSignal} signal
   * @param {() => boolean} isLatest
   */
  async score(signal, isLatest) {
    const label = this.faulty("value");
    if (label) return this.unscored(`Correct ${label} to see a score.`);
    const charted = this.form.shown().filter(({ control }) => control.chart);
    const curves = Object.fromEntries(charted.map((f) => [f.column.name, f.control.sweep()]));
    const { person } = this;
    this.meter.node.ariaBusy = "true";
    try {
      /** @type {Scored} */
      const scored = await this.setting.ask(
        "score",
        { row: person.row, changes: this.changes(), curves },
        signal,
      );
      // Somebody new has no class on record to be the opposite of, so it is the form's own.
      if (this.isNew && this.setting.contents.opposite && scored.words.accepted && !this.trial) {
        person.row = scored.row;
        return void this.askScore();
      }
      const isChanged = JSON.stringify(scored.values) !== JSON.stringify(person.values);
      this.meter.show(scored.words, isChanged && !this.isNew ? person.score : undefined);
      for (const { column, control } of charted) {
        const [curve, now] = [scored.curves[column.name], scored.values[column.name] ?? null];
        control.chart?.classList.toggle("empty", !curve);
        if (curve) control.draw?.(scored.words, curve, curves[column.name] ?? [], now);
      }
      if (!isLatest()) return;
      this.scored = scored;
      this.work.classList.remove("unscored");
      this.showValues(scored.values);
      this.showFaults();
      fill(this.notes, notes(scored.notes));
      this.meter.node.ariaBusy = "false";
      if (!this.explained) this.adviseSoon();
    } catch (error) {
      const fault = /** @type {Error} */ (error);
      if (isLatest() && !signal.aborted) this.unscored(fault.message, fault);
    }
  }

  /**
   * @param {string} why
   * @param {Error & { field?: string }} [error]
   */
  unscored(why, error) {
    this.scored = this.explained = undefined;
    this.meter.blank(why);
    this.work.classList.add("unscored");
    this.meter.node.ariaBusy = "false";
    this.showFaults(error);
    fill(this.notes);
    if (error && !error.field) this.panel.fail(error, () => this.edited());
    else this.panel.blank("There is no advice until the form can be scored.");
  }

  /** The row without the option that is being tried, and the person's limits. */
  request() {
    const { person, settings } = this;
    const limits = constraints(person.columns, settings);
    // Nothing is on record for somebody new, so their letter has no changes to own up to.
    const whole = this.isNew && !this.trial && this.scored?.row;
    return {
      row: whole || person.row,
      changes: whole ? {} : settings.changes,
      constraints: limits,
    };
  }

  /** @param {AbortSignal} signal */
  async advise(signal) {
    const { version, scored, settings, panel } = this;
    const { ask, save, contents } = this.setting;
    const label = this.faulty("limits");
    if (!scored) return;
    save?.(settings);
    if (label) return panel.blank(`Correct the limits on ${label} to get advice.`);
    // A search for the opposite of these values would undo them.
    if (contents.opposite && scored.words.accepted) return panel.blank("The outcome has changed.");
    const named = { id: this.isNew ? settings.id : this.person.id, prefer: settings.prefer };
    const isCurrent = () => version === this.version && !signal.aborted;
    try {
      /** @type {Explained} */
      const explained = await ask("explain", { ...this.request(), ...named, words: true }, signal);
      if (!isCurrent()) return;
      this.explained = explained;
      panel.show(explained, scored.notes);
      if (explained.status === "none_found") this.timer = setTimeout(this.askRelax, LONG_REST);
    } catch (error) {
      if (!isCurrent()) return;
      this.showFaults(/** @type {Error} */ (error));
      panel.fail(/** @type {Error} */ (error), () => this.limited());
    }
  }

  /** @param {AbortSignal} signal */
  async relax(signal) {
    const { explained } = this;
    if (explained?.status !== "none_found") return;
    const relaxed = await this.setting.ask("relax", this.request(), signal).then(
      (reply) => /** @type {{ limits: Relaxation[] }} */ (reply).limits,
      (error) => /** @type {Error} */ (error),
    );
    if (explained === this.explained && !signal.aborted) this.panel.showRelaxations(relaxed);
  }

  letter() {
    const { explained, isNew, settings, person } = this;
    if (!explained) return;
    const { letter } = explained.words;
    if ("fault" in letter) return this.panel.warn(letter.fault);
    const left = person.columns.filter(
      (c) => isNew && !c.computed && !(c.name in settings.changes),
    );
    const labels = left.map(({ label }) => label).join(", ");
    const typical = `It rests on ${plural(left.length, "typical value")} that you did not type: ${labels}.`;
    openLetter(this.node, letter, {
      name: `letter-${(isNew ? settings.id : person.id) ?? person.title}`,
      warnings: left.length ? [typical] : [],
      canPrint: this.setting.canPrint,
    });
  }
}

// One column of the form: its value, its curve and its limits.

import { fill, h } from "../dom.js";
import { controlFor } from "./controls.js";
import { limitControls, limitWords } from "./limits.js";

/** A notebook can hold several widgets, each with a copy of this module. */
const PREFIX = `butfor-${Math.random().toString(36).slice(2)}`;
let made = 0;

export class Field {
  /** Why what is typed for its value, and for its limits, cannot be used. */
  faults = { value: "", limits: "" };
  /** @type {Cell | undefined} */
  #shown;

  /**
   * @param {Column} column
   * @param {Cell} recorded
   * @param {ColumnLimits} limits
   * @param {{ edit(value: Cell): void, limit(): void, refuse(): void }} listener
   */
  constructor(column, recorded, limits, listener) {
    const id = `${PREFIX}-${made++}`;
    this.column = column;
    this.recorded = recorded;
    this.limits = limits;
    this.listener = listener;
    this.control = controlFor(column, recorded, {
      edit: (value) => {
        [this.#shown, this.faults.value] = [value, ""];
        listener.edit(value);
      },
      refuse: (fault) => {
        [this.#shown, this.faults.value] = [undefined, fault];
        listener.refuse();
      },
    });
    this.remark = h("p", { class: "quiet remark" });
    this.alert = h("p", { id: `${id}-fault`, class: "fault", role: "alert" });
    this.tools = h("div", { class: "tools" });
    this.control.box.id = id;
    this.control.box.setAttribute("aria-describedby", this.alert.id);
    const label = h("label", { for: id }, column.label);
    this.node = h(
      "div",
      { class: "field", role: "group", "aria-label": column.label },
      h("div", { class: "value" }, label, this.control.entry, this.remark),
      this.control.chart,
      this.tools,
      this.alert,
    );
    this.drawLimits();
  }

  /** Again whenever something other than their own controls has changed them. */
  drawLimits() {
    const { column, limits } = this;
    const rule = column.rule && h("p", { class: "quiet rule" }, column.rule);
    this.faults.limits = "";
    if (!column.free) return fill(this.tools, rule);
    const fixed = h("input", { type: "checkbox", checked: Boolean(limits.fixed) });
    const [summary, more] = [h("summary"), h("details")];
    const word = () => {
      const words = limitWords(column, limits);
      fill(summary, words ? ["Limits: ", h("b", {}, words)] : "Limits");
      more.hidden = fixed.checked;
    };
    const changed = (fault = "") => {
      this.faults.limits = fixed.checked ? "" : fault;
      limits.fixed = fixed.checked || undefined;
      word();
      this.listener.limit();
    };
    const controls = () => fill(more, summary, limitControls(column, limits, changed));
    fixed.addEventListener("change", () => {
      controls();
      changed();
    });
    controls();
    word();
    fill(this.tools, h("label", { class: "tick" }, fixed, "Cannot change"), more, rule);
  }

  /**
   * What the reader is typing is left alone.
   * @param {Cell} value
   * @param {string} remark
   */
  show(value, remark) {
    if (value !== this.#shown && !this.faults.value) this.control.set(value);
    this.#shown = value;
    const code = this.column.kind === "number" && this.column.levels.find((l) => l.value === value);
    this.remark.textContent = [code ? `Means ${code.label}.` : "", remark].join(" ").trim();
  }

  /** Forget what was typed and could not be read. */
  discard() {
    [this.#shown, this.faults.value] = [undefined, ""];
  }

  /** @param {string} [refusal] The server's. */
  showFault(refusal = "") {
    const fault = this.faults.value || this.faults.limits || refusal;
    if (this.alert.textContent !== fault) this.alert.textContent = fault;
    this.control.box.ariaInvalid = `${Boolean(this.faults.value)}`;
  }
}

// A run's overview and the entries of its cases, loaded once and shared by the screens.

import { ApiError } from "./source.js";

/** Milliseconds between two questions to a server that is still reading. */
const POLL = 400;

/** @type {Map<number, Promise<Run>>} */
const opened = new Map();

/** It sends "change" whenever more is known. */
export class Run extends EventTarget {
  /** @type {Entry[]} */
  entries = [];
  /** @type {Error | undefined} */
  error;

  /**
   * @param {Source} source
   * @param {number} number
   * @param {string} name
   * @param {RunState} state
   */
  constructor(source, number, name, state) {
    super();
    this.source = source;
    this.number = number;
    this.name = name;
    this.state = state;
    /** Settled once all is known, or `error` is set. */
    this.loaded = this.#load().catch((error) => {
      this.error = error;
      opened.delete(number);
      this.dispatchEvent(new Event("change"));
    });
  }

  get isWhole() {
    return Math.min(this.entries.length, this.state.covered) === this.state.total;
  }

  async #load() {
    for (let part = 1; !this.isWhole; ) {
      if (part <= this.state.parts) {
        this.entries.push(...(await this.source.get(`runs/${this.number}/entries/${part++}`)));
      } else {
        await new Promise((resolve) => setTimeout(resolve, POLL));
        this.state = await this.source.get(`runs/${this.number}`);
      }
      this.dispatchEvent(new Event("change"));
    }
  }
}

/**
 * @param {Context} context
 * @param {string | undefined} place The run's number, from an address.
 */
export function openRun({ source, contents }, place) {
  const number = Number(place);
  const name = contents.runs?.[number - 1];
  if (name === undefined) throw new ApiError("There is no such run.", 404);
  const run =
    opened.get(number) ??
    source.get(`runs/${number}`).then((state) => new Run(source, number, name, state));
  opened.set(number, run);
  run.catch(() => opened.delete(number));
  return run;
}

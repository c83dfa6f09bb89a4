// Two runs, case by case: which cases they share, and how each one differs.

import { count } from "./dom.js";

/** @typedef {[first: number | undefined, second: number | undefined]} Pair */

/** @type {Record<Status, string>} */
const STATUS = {
  found: "explained",
  none_found: "none found",
  nothing_to_explain: "nothing to explain",
  failed: "failed",
};

/**
 * Cases are matched by identifier where both runs have a column of them, and else by their input.
 * @param {Entry[]} first
 * @param {Entry[]} second
 */
export function paired(first, second) {
  const byId = [first, second].every((entries) => entries.some(([, , , named]) => named));
  /** @param {Entry} entry */
  const keyOf = ([id, , , named, input]) => (byId && named ? id : input);
  /** @type {Map<string, number[]>} */
  const waiting = new Map();
  second.forEach((entry, position) => {
    if (!waiting.get(keyOf(entry))?.push(position)) waiting.set(keyOf(entry), [position]);
  });
  for (const positions of waiting.values()) positions.reverse();
  /** @type {Pair[]} */
  const pairs = first.map((entry, position) => [position, waiting.get(keyOf(entry))?.pop()]);
  for (const position of [...waiting.values()].flat().sort((a, b) => a - b)) {
    pairs.push([undefined, position]);
  }
  return { pairs, byId };
}

/**
 * @param {Entry | undefined} first
 * @param {Entry | undefined} second
 * @returns {[kind: string, name: string]}
 */
export function difference(first, second) {
  if (!first || !second)
    return first ? ["first", "Only in the first"] : ["second", "Only in the second"];
  const [[, , was, , , columns, advice], [, , now, , , newColumns, newAdvice]] = [first, second];
  if (was !== now) return [`${was}-${now}`, `From “${STATUS[was]}” to “${STATUS[now]}”`];
  if (was !== "found") return [`same-${was}`, `Still “${STATUS[was]}”`];
  if (columns !== newColumns) return ["columns", "A different best answer"];
  if (advice !== newAdvice) return ["values", "The same changes, to other values"];
  return ["same", "The same best answer"];
}

/**
 * A bar and a filter for each kind of difference.
 * @param {[kind: string, name: string][]} differences
 */
export function differenceBars(differences) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const [kind] of differences) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  const names = new Map(differences);
  /** @type {Map<string, Filter>} */
  const filters = new Map();
  const bars = [...counts]
    .sort(([, a], [, b]) => b - a)
    .map(([key, size]) => {
      const [name, length] = [names.get(key) ?? key, size / differences.length];
      filters.set(key, { label: name, family: "", has: (at) => differences[at]?.[0] === key });
      const figure = `${count(size)} (${length < 0.005 ? "under 1" : Math.round(100 * length)}%)`;
      return { key, name, label: name, figure, detail: "", length, interval: null, members: "" };
    });
  return { bars, filters };
}

// `butfor serve` for a table: `#/people`, `#/people/3` and `#/people/new`.

import { h } from "../dom.js";
import { href, replaceRoute } from "../router.js";
import { ApiError, request } from "../source.js";
import { peopleList } from "../whatif/people.js";
import { whatIf } from "../whatif/person.js";

/** @type {Ask} */
async function ask(path, body, signal) {
  const response = await request(path, { body, signal });
  return response[response.headers.get("Content-Type")?.includes("json") ? "json" : "text"]();
}

/** @type {AppScreen} */
export const peopleScreen = {
  name: "people",
  tabs: ({ table }) => (table ? [{ label: "People", path: ["people"] }] : []),
  show({ route: { path, query }, contents: { table: contents }, signal }) {
    const [, chosen = contents?.people ? "" : "new"] = path;
    if (!contents || !/^(new|[1-9]\d{0,14})?$/.test(chosen)) {
      throw new ApiError("There is no such page.", 404);
    }
    const setting = { ask, contents, signal, canPrint: true };
    /** @type {(number: number, text: string) => HTMLElement} */
    const link = (number, text) =>
      h("a", { id: `person-${number}`, href: href(["people", number || "new"], query) }, text);
    if (!chosen) return peopleList(setting, query, link, () => replaceRoute(href(path, query)));
    const saved = savedIn(query);
    query.delete("form");
    const back = h("p", {}, h("a", { href: href(["people"], query) }, "All people"));
    /** @param {Settings} settings */
    function save(settings) {
      const text = JSON.stringify(settings, withoutEmpty);
      const own = new URLSearchParams(text === "{}" ? query : [...query, ["form", text]]);
      if (!signal.aborted && href(path, own) !== location.hash) replaceRoute(href(path, own));
    }
    return whatIf({ ...setting, saved, save }, Number(chosen) || 0, contents.people > 0 && back);
  },
};

/**
 * @param {string} key
 * @param {unknown} value
 * @returns {unknown}
 */
function withoutEmpty(key, value) {
  const isTable = key && value && typeof value === "object" && !Array.isArray(value);
  const isEmpty = isTable && Object.entries(value).every((e) => withoutEmpty(...e) === undefined);
  return isEmpty ? undefined : value;
}

/**
 * The server checks whatever an address holds, so only its outline is checked here.
 * @param {URLSearchParams} query
 * @returns {Partial<Settings>}
 */
function savedIn(query) {
  try {
    return { ...JSON.parse(query.get("form") ?? "{}") };
  } catch {
    throw new ApiError("This address is cut short, so the form that it held is lost.", 404);
  }
}

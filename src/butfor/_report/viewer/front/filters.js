// Which cases an address asks for: `q` holds the search, and each `f` the key of a bar.

/**
 * @param {Chart[]} charts
 * @returns {Map<string, Filter>}
 */
export function filtersOf(charts) {
  const filters = new Map();
  for (const { key: chart, exclusive, bars } of charts) {
    for (const { key, label, members } of bars) {
      /** @type {string | undefined} */
      let bytes;
      /** @param {number} position */
      const has = (position) => {
        bytes ??= atob(members);
        return Boolean(bytes.charCodeAt(position >> 3) & (1 << (position & 7)));
      };
      filters.set(key, { label, family: exclusive ? chart : key, has });
    }
  }
  return filters;
}

/**
 * The positions of the cases that pass, with those whose identifier was typed first.
 * @param {number} total
 * @param {Entry[]} entries
 * @param {Map<string, Filter>} filters
 * @param {URLSearchParams} query
 */
export function matching(total, entries, filters, query) {
  let positions = Array.from({ length: total }, (_, position) => position);
  /** @type {Map<string, Filter[]>} */
  const families = new Map();
  for (const key of query.getAll("f")) {
    const filter = filters.get(key);
    if (!filter) return [];
    families.set(filter.family, [...(families.get(filter.family) ?? []), filter]);
  }
  for (const family of families.values()) {
    positions = positions.filter((position) => family.some(({ has }) => has(position)));
  }
  const typed = folded(query.get("q") ?? "");
  if (!typed) return positions;
  const terms = typed.split(" ");
  /** @type {[number[], number[]]} */
  const [named, others] = [[], []];
  for (const position of positions) {
    const [id = "", words = ""] = entries[position] ?? [];
    if (id === typed || id.endsWith(` ${typed}`)) named.push(position);
    else if (terms.every((term) => starts(words, term) || inIdentifier(id, term))) {
      others.push(position);
    }
  }
  return named.concat(others);
}

/**
 * As `entries.py` folds what it lists, so that 10004 finds $10,004 and the other way round.
 * @param {string} text
 */
function folded(text) {
  const plain = text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();
  return plain.replace(/(?<=\d),(?=\d{3})|[$£€¥₹](?=\d)/g, "");
}

/**
 * Whether a word or a number starts with the term: "male" must not find "female", nor 48 find 0.48.
 * @param {string} words
 * @param {string} term
 */
function starts(words, term) {
  const inside = /^\d/.test(term) ? /[\d.]/ : /^[a-z]/.test(term) ? /[a-z]/ : /$./;
  for (let at = words.indexOf(term); at >= 0; at = words.indexOf(term, at + 1)) {
    if (!inside.test(words.charAt(at - 1))) return true;
  }
  return false;
}

/**
 * Any part of an identifier finds it. The name of its column, which every case has, does not.
 * @param {string} id
 * @param {string} term
 */
function inIdentifier(id, term) {
  return id.includes(term, id.lastIndexOf(" ") + 1);
}

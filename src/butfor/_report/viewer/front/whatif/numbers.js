// A column's numbers as people type and read them.

const STEPS = 100;

/**
 * Without the noise that binary fractions leave.
 * @param {number} number
 */
function tidy(number) {
  return Number.isInteger(number) ? number : Number(number.toPrecision(15));
}

/**
 * For a box, beside which the unit stands.
 * @param {NumberColumn} column
 * @param {number} given
 * @param {number} [digits]
 */
export function written({ times, commas, unit }, given, digits = 15) {
  // Single precision holds 0.1 as 0.100000001.
  const round = unit < 1 ? Math.round(given / unit) * unit : given;
  const value = Math.abs(round - given) < 2e-7 * Math.abs(given) ? round : given;
  const most = Math.min(21, Math.max(digits, `${Math.trunc(Math.abs(value * times))}`.length));
  return (value * times).toLocaleString("en", {
    useGrouping: commas,
    maximumSignificantDigits: most,
  });
}

/**
 * @param {NumberColumn} column
 * @param {number} value
 */
export function withUnit(column, value) {
  const sign = value < 0 ? "-" : "";
  return `${sign}${column.prefix}${written(column, Math.abs(value))}${column.suffix}`;
}

/**
 * The number in a box, or NaN. A comma only ever groups digits, so "1,5" is refused.
 * @param {NumberColumn} column
 * @param {string} text
 */
export function parsed({ prefix, suffix, times }, text) {
  const bare = text
    .normalize("NFKC")
    .replace(prefix.trim(), "")
    .replace(suffix.trim(), "")
    .replace(/\s/g, "")
    .replace("−", "-");
  const isNumber = /^[-+]?(([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+)(e[-+]?\d{1,2})?$/i;
  return isNumber.test(bare) ? tidy(Number(bare.replaceAll(",", "")) / times) : Number.NaN;
}

/**
 * A slider's round steps over the column's usual values and the given ones.
 * @param {NumberColumn} column
 * @param {number[]} values
 */
export function axis({ low, high, multiple }, values) {
  const [least, most] = [Math.min(low, ...values), Math.max(high, ...values)];
  const rough = (most - least || 1) / STEPS;
  const power = 10 ** Math.floor(Math.log10(rough));
  const round = power * ([5, 2].find((factor) => factor * power <= rough) ?? 1);
  const step = tidy(multiple ? multiple * Math.max(1, Math.round(round / multiple)) : round);
  const first = Math.floor(tidy(least / step));
  const steps = Math.max(1, Math.ceil(tidy(most / step)) - first);
  /** @param {number} place */
  const at = (place) => tidy((first + place) * step);
  return { steps, at, place: (/** @type {number} */ value) => value / step - first };
}

// The data comes from butfor's server, or from the page itself. No screen knows which.

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status
   * @param {string} [field] The part of the request that is at fault.
   */
  constructor(message, status, field) {
    super(message);
    this.status = status;
    this.field = field;
  }
}

/** @type {Record<string, string>} */
const settings = {};

/**
 * Read or set something that outlasts the tab. A sandboxed frame has no storage.
 * @param {string} name
 * @param {string} [value]
 */
export function kept(name, value) {
  if (value !== undefined) settings[name] = value;
  try {
    if (value !== undefined) localStorage.setItem(`butfor.${name}`, value);
    return localStorage.getItem(`butfor.${name}`) ?? "";
  } catch {
    return settings[name] ?? "";
  }
}

/**
 * Ask the server. With a `body`, the request is a POST of JSON.
 * @param {string} path
 * @param {{ body?: unknown, signal?: AbortSignal }} [options]
 */
export async function request(path, { body, signal } = {}) {
  const headers = { Authorization: `Bearer ${kept("token")}`, "Content-Type": "application/json" };
  const sent = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, { headers, signal, ...sent }).catch((error) => {
    throw signal?.aborted ? error : new ApiError("butfor is not answering. Is it running?", 0);
  });
  if (response.ok) return response;
  const fault = await response.json().catch(() => ({}));
  throw new ApiError(fault.detail ?? response.statusText, response.status, fault.field);
}

/** @returns {Source} */
export function served() {
  // The token leaves the address, so that a copied link does not carry it.
  const token = new URLSearchParams(location.search).get("token");
  if (token) {
    kept("token", token);
    history.replaceState(null, "", location.pathname + location.hash);
  }
  /** @type {Source["get"]} */
  const get = async (path, signal) => (await request(path, { signal })).json();
  return {
    get,
    briefs: (run, numbers, signal) =>
      get(`runs/${run}/briefs?${numbers.map((number) => `number=${number}`).join("&")}`, signal),
  };
}

/** @returns {Source} */
export function embedded() {
  /** @type {Source["get"]} */
  const get = async (path) => {
    const text = document.getElementById(`api/${path}`)?.textContent;
    if (!text) throw new ApiError("This report has no such page.", 404);
    return JSON.parse(text);
  };
  return {
    get,
    briefs: (run, numbers) =>
      Promise.all(
        numbers.map((n) => /** @type {Promise<Brief>} */ (get(`runs/${run}/cases/${n}`))),
      ),
  };
}

// The whole state of a screen is in its address, so that links, Back and reloading all work.

/** @returns {Route} */
export function currentRoute() {
  const [, path = "", query = ""] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { path: path.split("/").filter(Boolean), query: new URLSearchParams(query) };
}

/**
 * @param {(string | number)[]} path
 * @param {URLSearchParams} [query]
 */
export function href(path, query) {
  return `#/${path.join("/")}${query?.size ? `?${query}` : ""}`;
}

/**
 * In a frame with `srcdoc`, a bare fragment would lead to the parent's page.
 * @param {string} hash
 */
function absolute(hash) {
  return location.href.replace(/#.*/s, "") + hash;
}

/**
 * Put the state that a screen already shows into the address, in place of the one there.
 * @param {string} hash
 */
export function replaceRoute(hash) {
  history.replaceState(history.state, "", absolute(hash));
}

/**
 * The same, as a step that Back undoes. The step that is left keeps the reader's place.
 * @param {string} hash
 * @param {Element | null} [from]
 */
export function pushRoute(hash, from = document.activeElement) {
  history.replaceState({ focus: from?.id, top: scrollY }, "");
  history.pushState(null, "", absolute(hash));
}

/**
 * Call `show` whenever the reader moves to another address.
 * @param {HTMLElement} root
 * @param {() => void} show
 */
export function onRoute(root, show) {
  history.scrollRestoration = "manual";
  addEventListener("popstate", show);
  root.addEventListener("click", (event) => {
    const link = /** @type {Element} */ (event.target).closest("a[href^='#/']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    pushRoute(link.getAttribute("href") ?? "", link);
    show();
  });
}

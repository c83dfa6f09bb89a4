// What every screen shares: the header, the theme, the focus, and the loading and error states.

import { fill, h } from "./dom.js";
import { failure, loading } from "./parts/states.js";
import { currentRoute, href, onRoute, replaceRoute } from "./router.js";
import { ApiError, kept } from "./source.js";

/** Milliseconds. A screen that comes sooner would only flash its loading state. */
const PATIENCE = 200;

/**
 * @param {HTMLElement} root
 * @param {Source} source
 * @param {AppScreen[]} screens
 */
export function start(root, source, screens) {
  const [nav, main] = [h("nav", { "aria-label": "Screens" }), h("main")];
  const brand = h("span", { class: "brand" }, "but", h("b", {}, "for"));
  fill(root, h("header", { class: "top" }, brand, nav, themeButton(root)), main);
  /** @type {Contents | undefined} */
  let contents;
  let leaving = new AbortController();
  let isFirst = true;

  /** @param {AbortSignal} signal */
  async function screen(signal) {
    contents ??= /** @type {Contents} */ (await source.get("contents", signal));
    const known = contents;
    const tabs = screens.flatMap((each) => each.tabs(known));
    if (!currentRoute().path.length && tabs[0]) replaceRoute(href(tabs[0].path));
    const route = currentRoute();
    const links = tabs.map(({ label, path }) => {
      const isCurrent = path.every((part, at) => `${part}` === route.path[at]);
      return h("a", { href: href(path), "aria-current": isCurrent && "page" }, label);
    });
    fill(nav, links.length > 1 && links);
    nav.hidden = links.length < 2;
    const chosen = screens.find(({ name }) => name === route.path[0]);
    if (!chosen) throw new ApiError("There is no such page.", 404);
    return chosen.show({ route, source, contents: known, signal, refresh: show });
  }

  async function show() {
    leaving.abort();
    leaving = new AbortController();
    const { signal } = leaving;
    main.ariaBusy = "true";
    const timer = setTimeout(() => signal.aborted || fill(main, loading()), PATIENCE);
    const { title, node } = await screen(signal).catch((error) => failure(error, show));
    clearTimeout(timer);
    if (signal.aborted) return;
    fill(main, node);
    main.ariaBusy = "false";
    document.title = `${title} · butfor`;
    if (!isFirst) resume(node);
    isFirst = false;
  }

  onRoute(root, show);
  addEventListener("beforeprint", () => {
    const closed = [...main.querySelectorAll("details")].filter((details) => !details.open);
    const toggle = () => {
      for (const details of closed) details.toggleAttribute("open");
    };
    toggle();
    addEventListener("afterprint", toggle, { once: true });
  });
  show();
}

/**
 * After Back, return to where the reader was. On a new screen, start at its heading.
 * @param {HTMLElement} node
 */
function resume(node) {
  const { focus = "", top = 0 } = history.state ?? {};
  const heading = node.querySelector("h1");
  heading?.setAttribute("tabindex", "-1");
  (document.getElementById(focus) ?? heading)?.focus({ preventScroll: true });
  scrollTo(0, top);
}

/** @param {HTMLElement} root */
function themeButton(root) {
  const button = h("button", { class: "plain", type: "button" }, "Dark");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    root.dataset.theme = kept("theme") || (system.matches ? "dark" : "light");
    button.ariaPressed = `${root.dataset.theme === "dark"}`;
  };
  button.addEventListener("click", () => {
    kept("theme", root.dataset.theme === "dark" ? "light" : "dark");
    apply();
  });
  system.addEventListener("change", apply);
  apply();
  return button;
}

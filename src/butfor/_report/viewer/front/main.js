import { compareScreen } from "./screens/compare.js";
import { inputsScreen } from "./screens/inputs.js";
import { peopleScreen } from "./screens/people.js";
import { runScreen } from "./screens/run.js";
import { start } from "./shell.js";
import { embedded, served } from "./source.js";

/** In the order of their tabs. The first tab is the first screen. */
const SCREENS = [peopleScreen, inputsScreen, runScreen, compareScreen];

const root = /** @type {HTMLElement} */ (document.querySelector(".workbench:empty"));
start(root, document.getElementById("api/contents") ? embedded() : served(), SCREENS);

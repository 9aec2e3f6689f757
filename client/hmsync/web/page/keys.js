import { fill, h } from "./dom.js";
import { go, place } from "./state.js";
import { toggleTheme } from "./theme.js";
import { focusSearch, moveSelection } from "./views/memories.js";

const help = document.getElementById("help");

// Not while the pane still shows the memory that was chosen before.
const press = (name) => () =>
  document.querySelector(`#detail[data-id="${place.id}"] [data-name="${name}"]`)?.click();
const visit = (view) => () => go({ view, id: null });

const SHORTCUTS = [
  [["/"], "Search", focusSearch],
  [["j", "ArrowDown"], "Next memory", () => moveSelection(1)],
  [["k", "ArrowUp"], "Previous memory", () => moveSelection(-1)],
  [["e"], "Edit", press("Edit")],
  [["p"], "Pin or unpin", press("Pin")],
  [["f"], "Forget", press("Forget")],
  [["r"], "Restore", press("Restore")],
  [["Escape"], "Close the memory", press("close")],
  [["1"], "Memories", visit("memories")],
  [["2"], "Review", visit("review")],
  [["3"], "Sleep", visit("sleep")],
  [["4"], "Devices", visit("devices")],
  [["t"], "Light or dark", toggleTheme],
  [["?"], "These keys", showHelp],
];
const KEY_CAPS = { ArrowDown: "↓", ArrowUp: "↑", Escape: "Esc" };

export function showHelp() {
  const rows = SHORTCUTS.map(([keys, meaning]) => [
    h(
      "dt",
      keys.map((key) => h("kbd", KEY_CAPS[key] ?? key)),
    ),
    h("dd", meaning),
  ]);
  fill(help.querySelector("dl"), rows);
  help.showModal();
}

export function listenForKeys() {
  help.addEventListener("click", () => help.close());
  addEventListener("keydown", (event) => {
    const typing = event.target.closest("input, textarea, select, form");
    const scrolling = event.key.startsWith("Arrow") && event.target.closest("#detail, .page");
    if (typing || scrolling || help.open || event.ctrlKey || event.metaKey || event.altKey) return;
    const shortcut = SHORTCUTS.find(([keys]) => keys.includes(event.key));
    if (!shortcut) return;
    event.preventDefault();
    shortcut[2]();
  });
}

import { NEW } from "./drafts.js";
import { fill, h } from "./dom.js";
import { go, place, visit } from "./state.js";
import { toggleTheme } from "./theme.js";
import { focusSearch, moveSelection } from "./views/memories.js";

const help = document.getElementById("help");

// Not while the pane still shows the memory that was chosen before.
const press = (name) => () =>
  document.querySelector(`#detail[data-id="${place.id}"] [data-name="${name}"]`)?.click();
const inReview = (act) => async () =>
  place.view === "review" && act(await import("./views/review.js"));
const move = (step) => () =>
  place.view === "review" ? inReview((review) => review.moveCard(step))() : moveSelection(step);
const answer = (key) => inReview((review) => review.answerCard(key));

// Only these repeat while they are held down.
const MOVES = [
  [["j", "ArrowDown"], "Next memory or card", move(1)],
  [["k", "ArrowUp"], "Previous memory or card", move(-1)],
];
const SHORTCUTS = [
  [["/"], "Search", focusSearch],
  ...MOVES,
  [["c"], "Write a new memory", () => go({ id: NEW })],
  [["e"], "Edit", press("Edit")],
  [["p"], "Pin or unpin", press("Pin")],
  [["f"], "Forget", press("Forget")],
  [["r"], "Restore", press("Restore")],
  [["Escape"], "Close the memory", press("close")],
  [["y"], "In Review: keep, or replace", answer("y")],
  [["n"], "In Review: drop, or keep both", answer("n")],
  [["u"], "In Review: undo", inReview((review) => review.undoLast())],
  ...["Memories", "Review", "Sleep", "Devices", "Sessions", "Shown"].map((name, index) => [
    [String(index + 1)],
    name,
    () => visit(name.toLowerCase()),
  ]),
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
    if (!event.repeat || MOVES.includes(shortcut)) shortcut[2]();
  });
}

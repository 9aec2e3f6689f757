import { fill, h } from "./dom.js";

const SHOWN_MS = 8000;

const element = document.getElementById("notice");
let timer;

export function notify(message, { undo, failed = false } = {}) {
  const clear = () => fill(element);
  const action = undo && h("button.link", { onclick: () => (clear(), undo()) }, "Undo");
  fill(element, h(failed ? "p.failed" : "p", message, action));
  clearTimeout(timer);
  timer = setTimeout(clear, SHOWN_MS);
}

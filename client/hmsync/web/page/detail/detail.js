// The chosen memory. Its text comes first; what surrounds it follows as each part arrives.

import { forget, restore, togglePin } from "../actions.js";
import { fill, h } from "../dom.js";
import { hasOwnTitle, LAYERS, moment, shortId } from "../format.js";
import { button, iconButton, kindBadge, stateBadges } from "../parts.js";
import { api, browse, go, latestOnly, place } from "../state.js";
import { versions } from "../views/review.js";
import { curve } from "./curve.js";
import { editor } from "./editor.js";
import { graph } from "./graph.js";
import { lineage } from "./lineage.js";
import { tree } from "./tree.js";

const SECTIONS = { Tree: tree, Lineage: lineage, Connections: graph, Retention: curve };
// Holding a key down passes many memories, and only the last needs its surroundings.
const SETTLE_MS = 60;

const element = document.getElementById("detail");
let settleTimer;

export const showDetail = latestOnly(fetchChosen, (fetched) => {
  const memory = place.id && fetched; // it may have been closed meanwhile
  const isSame = memory?.id === element.dataset.id;
  if (isSame && element.querySelector("form")) return; // or what is being typed would be lost
  clearTimeout(settleTimer);
  element.hidden = !memory;
  if (memory) draw(memory);
  else fill(element);
  if (!isSame) element.scrollTop = 0;
  element.dataset.id = memory?.id ?? "";
});

async function fetchChosen() {
  try {
    return place.id && (await api().get(place.id));
  } catch (error) {
    element.hidden = true; // rather than go on showing another memory
    throw error;
  }
}

function draw(memory) {
  const body = h("div.body", content(memory));
  const sections = Object.entries(SECTIONS).map(([title, load]) => [h("section"), title, load]);
  fill(
    element,
    toolbar(memory, body),
    body,
    sections.map(([section]) => section),
  );
  settleTimer = setTimeout(() => {
    for (const [section, title, load] of sections) {
      load(memory).then((part) => part && fill(section, h("h3", title), part));
    }
  }, SETTLE_MS);
}

function toolbar(memory, body) {
  const stopEditing = () => {
    fill(body, content(memory));
    element.querySelector('[data-name="Edit"]').focus();
  };
  const edit = () => {
    if (!body.querySelector("form")) fill(body, editor(memory, stopEditing));
    body.querySelector("textarea").focus();
  };
  const pin = memory.pinned ? "Unpin" : "Pin";
  return h(
    "header",
    button("Edit", edit, { symbol: "edit" }),
    button(pin, () => togglePin(memory), { symbol: "pin", name: "Pin" }),
    memory.status !== "active" && button("Restore", () => restore(memory), { symbol: "restore" }),
    memory.status !== "forgotten" && button("Forget", () => forget(memory), { symbol: "forget" }),
    iconButton("close", "Close", close),
  );
}

function close() {
  document.querySelector(".row[aria-current]")?.focus();
  go({ id: null });
}

function content(memory) {
  const tag = (name) => h("button.chip", { onclick: () => browse({ tags: [name] }) }, `#${name}`);
  return [
    h("div.origin", kindBadge(memory.kind), stateBadges(memory), h("code", shortId(memory.id))),
    hasOwnTitle(memory) && h("h2", { dir: "auto" }, memory.title),
    memory.conflict.length > 0 ? versions(memory) : h("p.text", { dir: "auto" }, memory.text),
    memory.tags.length > 0 && h("div.tags", memory.tags.map(tag)),
    h(
      "dl.facts",
      facts(memory).map(([name, value]) => value && h("div", h("dt", name), h("dd", value))),
    ),
    Object.keys(memory.meta).length > 0 &&
      h("details", h("summary", "Metadata"), h("pre", JSON.stringify(memory.meta, null, 2))),
  ];
}

function facts(memory) {
  const filter = (name) =>
    memory[name] &&
    h("button.link", { onclick: () => browse({ [name]: memory[name] }) }, memory[name]);
  return [
    ["When", moment(memory.at)],
    ["Layer", LAYERS[memory.layer]],
    ["Importance", stars(memory.importance)],
    ["Space", filter("space")],
    ["Project", filter("project")],
    ["Author", memory.space !== "personal" && memory.author],
    ["Speaker", filter("speaker")],
    ["Source", filter("source")],
    ["Session", filter("session")],
    ["Valid until", memory.valid_until && moment(memory.valid_until)],
  ];
}

function stars(importance) {
  const count = Math.min(5, 1 + Math.floor(importance * 5));
  const attributes = { role: "img", "aria-label": `${count} of 5` };
  return h("span.stars", attributes, "★".repeat(count), h("span", "★".repeat(5 - count)));
}

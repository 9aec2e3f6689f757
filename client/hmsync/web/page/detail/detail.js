// The chosen memory. Its text comes first; what surrounds it follows as each part arrives.

import { forget, restore, togglePin } from "../actions.js";
import { draftOf, NEW } from "../drafts.js";
import { fill, h, refill } from "../dom.js";
import { hasOwnTitle, LAYERS, moment, shortId } from "../format.js";
import { notify } from "../notice.js";
import { button, iconButton, kindBadge, stateBadges } from "../parts.js";
import { versions } from "../review/questions.js";
import { api, browse, dataChanged, go, latestOnly, place } from "../state.js";
import { curve } from "./curve.js";
import { blank, discard, editor } from "./editor.js";
import { graph } from "./graph.js";
import { lineage } from "./lineage.js";
import { tree } from "./tree.js";

const SECTIONS = { Tree: tree, Lineage: lineage, Connections: graph, Retention: curve };
// Holding a key down passes many memories, and only the last needs its surroundings.
const SURROUNDINGS_DELAY_MS = 60;

const element = document.getElementById("detail");
const header = h("header");
const body = h("div.body");
let sections = [];
let chosen = null; // the memory on show
let user; // whose it is
let surroundingsTimer;

export const showDetail = latestOnly(fetchChosen, (fetched) => {
  chosen = place.id ? fetched : null; // it may have been closed meanwhile
  clearTimeout(surroundingsTimer);
  element.hidden = !chosen;
  const isOther = (chosen?.id ?? "") !== element.dataset.id || user !== JSON.stringify(place.user);
  user = JSON.stringify(place.user);
  element.dataset.id = chosen?.id ?? "";
  if (isOther) {
    sections = Object.entries(SECTIONS).map(([title, load]) => [h("section"), title, load]);
    fill(element, chosen && [fill(header), fill(body), sections.map(([section]) => section)]);
    element.scrollTop = 0;
  }
  if (!chosen) return;
  draw();
  if (chosen.id === NEW && isOther) body.querySelector("textarea").focus();
  if (chosen.id !== NEW && !chosen.isUnreadable) {
    surroundingsTimer = setTimeout(drawSurroundings, SURROUNDINGS_DELAY_MS);
  }
});

async function fetchChosen() {
  const { id } = place;
  if (!id || id === NEW) return id && blank();
  try {
    const memory = await api().get(id);
    const rivals = memory.conflict.length > 0 && (await versions(api(), memory, keepVersion));
    return { ...memory, rivals };
  } catch (error) {
    // A draft stays within reach when the server has stopped, or its memory has been purged.
    if (draftOf(id)) return { ...draftOf(id).base, isUnreadable: true };
    if (id === place.id && (error.status !== 0 || id !== element.dataset.id)) {
      element.hidden = true; // rather than go on showing what is gone, or another memory
      if (error.code === "not_found") go({ id: null }, { replace: true });
    }
    throw error;
  }
}

function draw() {
  refill(header, toolbar());
  if (body.querySelector("form")) return;
  const draft = draftOf(chosen.id);
  if (chosen.id === NEW || (draft && !draft.closed)) return openEditor();
  refill(body, draft && unsavedNote(draft), content(chosen));
}

function drawSurroundings() {
  for (const [section, title, load] of sections) {
    load(chosen).then((part) => refill(section, part && [h("h3", title), part]));
  }
}

function openEditor() {
  const { rivals, isUnreadable, ...memory } = chosen;
  if (!body.querySelector("form")) fill(body, editor(memory, closeEditor));
}

function edit() {
  openEditor();
  body.querySelector("textarea").focus();
}

function closeEditor(saved) {
  if (chosen.id === NEW) return go({ id: saved?.id ?? null }, { replace: true });
  chosen = saved ?? chosen;
  fill(body);
  draw();
  header.querySelector('[data-name="Edit"]').focus();
  if (!saved) showDetail();
}

function unsavedNote(draft) {
  const drop = () => (discard(draft), draw());
  const label = h("span.label", "You have changes that are not saved.");
  return h("p.callout.asking", label, button("Discard", drop), button("Continue", edit));
}

async function keepVersion({ act, done }) {
  const undo = await act();
  notify(done, { undo: () => undo().then(dataChanged) });
  dataChanged();
}

function toolbar() {
  const { id, pinned, status } = chosen;
  const closer = iconButton("close", "Close", close);
  if (id === NEW) return [h("h2", "New memory"), closer];
  return [
    button("Edit", edit, { symbol: "edit" }),
    button(pinned ? "Unpin" : "Pin", () => togglePin(chosen), { symbol: "pin", name: "Pin" }),
    status !== "active" && button("Restore", () => restore(chosen), { symbol: "restore" }),
    status !== "forgotten" && button("Forget", () => forget(chosen), { symbol: "forget" }),
    closer,
  ];
}

function close() {
  document.querySelector(".row[aria-current]")?.focus();
  go({ id: null });
}

function content(memory) {
  const tag = (name) => h("button.chip", { onclick: () => browse({ tags: [name] }) }, `#${name}`);
  return [
    h(
      "div.origin",
      { "data-version": memory.version },
      kindBadge(memory.kind),
      stateBadges(memory),
      h("code", shortId(memory.id)),
    ),
    hasOwnTitle(memory) && h("h2", { dir: "auto" }, memory.title),
    memory.rivals || h("p.text", { dir: "auto" }, memory.text),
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
    ["Edited by", memory.edited_by.join(", ")],
    ["Forgotten by", memory.forgotten_by],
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

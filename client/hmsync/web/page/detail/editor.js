// The form for a memory, old or new. Every keystroke goes into a draft.

import { diffed } from "../diff.js";
import { draftOf, dropDraft, keepDraft, NEW } from "../drafts.js";
import { fill, h } from "../dom.js";
import { hasOwnTitle } from "../format.js";
import { notify } from "../notice.js";
import { button, isComposing } from "../parts.js";
import { spaceNames } from "../sidebar.js";
import { api, dataChanged, go, place } from "../state.js";

const orNull = (text) => text.trim() || null;
const READERS = {
  text: String,
  title: orNull,
  kind: (text) => text.trim(),
  project: orNull,
  tags: (text) => text.split(",").map(orNull).filter(Boolean),
  importance: (text) => (text === "" ? null : Number(text)),
  space: String,
};
const KINDS = ["note", "fact", "decision", "rule", "preference", "convention", "lesson", "task"];

/** Continues the draft of `memory`, if there is one. `stop` is called to take the form away. */
export function editor(memory, stop) {
  const { id } = memory;
  const draft = draftOf(id) ?? { id, user: place.user, base: memory, values: valuesOf(memory) };
  draft.closed = false;
  const form = h(
    "form.editor",
    { onsubmit, onkeydown, oninput },
    fields(draft),
    h("div.wide.problems", { role: "alert" }),
    h("footer.wide", button("Cancel", cancel), h("button.button.primary", "Save")),
  );
  const client = api();

  function oninput({ target }) {
    draft.values[target.name] = target.value;
    if (touched(draft).length > 0) keepDraft(draft);
    else dropDraft(draft);
  }

  function onkeydown(event) {
    if (isComposing(event) || event.repeat) return;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
    if (event.key !== "Escape") return;
    draft.closed = true;
    if (touched(draft).length > 0) keepDraft(draft);
    stop();
  }

  function cancel() {
    discard(draft);
    stop();
  }

  async function onsubmit(event) {
    event.preventDefault();
    const saved = await whileLocked(form, () => save(client, draft, form));
    if (!saved) return;
    dropDraft(draft);
    if (form.isConnected) stop(saved);
    notify("Saved.");
    dataChanged();
  }

  return form;
}

export function discard(draft) {
  if (touched(draft).length === 0) return;
  dropDraft(draft);
  const undo = () => {
    keepDraft({ ...draft, closed: false });
    go({ id: draft.id, user: draft.user });
    dataChanged();
  };
  notify("Your changes were discarded.", { undo });
}

/** What a new memory starts from. Its key makes it harmless to save again after a lost answer. */
export function blank() {
  const { project, space = "personal" } = place.filters;
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const nothing = { text: "", title: "", tags: [], conflict: [], importance: "" };
  return { ...nothing, id: NEW, kind: "note", project, space, key };
}

/** Nothing can be typed during `work`, since it would not be saved. A failure is shown. */
async function whileLocked(form, work) {
  if (form.ariaBusy) return null;
  const lock = (locked) => {
    form.ariaBusy = locked ? "true" : null;
    for (const field of form.querySelectorAll("input, textarea")) field.readOnly = locked;
  };
  lock(true);
  try {
    return await work();
  } catch (error) {
    tell(form, h("p.problem", error.message));
    form.elements[error.field]?.focus();
    return null;
  } finally {
    lock(false);
  }
}

function tell(form, ...problems) {
  fill(form.querySelector(".problems"), problems).scrollIntoView({ block: "nearest" });
}

/** Gives the saved memory, or null if there is first another change for the writer to see. */
async function save(client, draft, form) {
  const { id, base, values } = draft;
  const read = (names) => Object.fromEntries(names.map((n) => [n, READERS[n](values[n])]));
  if (id === NEW) return client.add(values.text, { ...read(Object.keys(READERS)), key: base.key });

  const names = [...touched(draft), ...(base.conflict.length > 0 ? ["text"] : [])];
  if (names.length === 0) return base;
  try {
    return await client.edit(id, { ...read(names), version: base.version });
  } catch (error) {
    if (error.code !== "changed") throw error;
  }
  const theirs = await client.get(id);
  const unseen = clashes(draft, theirs, names);
  rebase(draft, theirs, form);
  if (unseen.length === 0) return save(client, draft, form);
  const warning = "This was changed elsewhere while you were editing. Save again to replace that.";
  tell(form, h("p.callout", warning), unseen);
  return null;
}

/** What `theirs` has changed in the fields that are about to be written. */
function clashes({ base, values }, theirs, names) {
  const [before, now] = [valuesOf(base), valuesOf(theirs)];
  const change = (name, text) =>
    h("div.version", h("h3", `Its ${name} is now`), diffed(text, { before: before[name] }));
  const changed = [...new Set(names)].filter((n) => ![before[n], values[n]].includes(now[n]));
  const known = [base.text, theirs.text, ...base.conflict];
  const rivals = names.includes("text") ? theirs.conflict.filter((t) => !known.includes(t)) : [];
  return [
    ...changed.map((name) => change(name, now[name])),
    ...rivals.map(rival),
    ...(theirs.status === base.status ? [] : [change("status", theirs.status)]),
  ];
}

/** The fields that were not touched take their newer values. */
function rebase(draft, theirs, form) {
  const mine = touched(draft);
  for (const [name, value] of Object.entries(valuesOf(theirs))) {
    if (mine.includes(name)) continue;
    draft.values[name] = value;
    if (form.elements[name]) form.elements[name].value = value;
  }
  draft.base = theirs;
  keepDraft(draft);
}

function touched({ base, values }) {
  const before = valuesOf(base);
  return Object.keys(values).filter((name) => values[name] !== before[name]);
}

function valuesOf(memory) {
  return {
    text: memory.text.replace(/\r\n?/g, "\n"), // as a text area gives it back
    title: hasOwnTitle(memory) ? memory.title : "",
    kind: memory.kind,
    project: memory.project ?? "",
    tags: memory.tags.join(", "),
    importance: String(memory.importance),
    space: memory.space,
  };
}

function rival(text) {
  return h("div.version.wide", h("h3", "Another version"), h("p.text", { dir: "auto" }, text));
}

function fields({ id, base, values }) {
  const input = (name, more) => h("input.field", { name, value: values[name], ...more });
  const option = (name) => h("option", { selected: name === values.space }, name);
  const fraction = { type: "number", min: 0, max: 1, step: "any", required: id !== NEW };
  const spaces = [...new Set([values.space, ...spaceNames()])];
  const area = h("textarea.field", { name: "text", dir: "auto", rows: 8 }, values.text);
  return [
    base.conflict.filter((text) => text !== base.text).map(rival),
    h("label.wide", "Text", area),
    h("label.wide", "Title", input("title", { placeholder: "The first line" })),
    h("label", "Kind", input("kind", { list: "kinds" })),
    h("datalist", { id: "kinds" }, KINDS.map(option)),
    h("label", "Project", input("project")),
    h("label", "Tags", input("tags")),
    h("label", "Importance", input("importance", { ...fraction, placeholder: "0 to 1" })),
    id === NEW &&
      spaces.length > 1 &&
      h("label", "Space", h("select.field", { name: "space" }, spaces.map(option))),
  ];
}

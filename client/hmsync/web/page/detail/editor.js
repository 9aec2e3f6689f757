import { h } from "../dom.js";
import { hasOwnTitle } from "../format.js";
import { notify } from "../notice.js";
import { button } from "../parts.js";
import { api, dataChanged } from "../state.js";

const splitTags = (text) =>
  text
    .split(",")
    .map((tag) => tag.trim())
    .filter(Boolean);
const orNull = (text) => text.trim() || null;

const READERS = {
  text: String,
  title: orNull,
  kind: String,
  project: orNull,
  tags: splitTags,
  importance: Number,
};

export function editor(memory, stop) {
  const form = h(
    "form.editor",
    { onsubmit: save, onkeydown },
    fields(memory),
    h("p.problem.wide", { role: "alert" }),
    h("footer.wide", button("Cancel", stop), h("button.button.primary", "Save")),
  );
  const values = () => Object.keys(READERS).map((name) => [name, form.elements[name].value]);
  const before = Object.fromEntries(values());

  function onkeydown(event) {
    if (event.key === "Escape") stop();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  }

  // Only what was touched is sent, so as not to undo what another device changed meanwhile.
  async function save(event) {
    event.preventDefault();
    const settles = (name) => name === "text" && memory.conflict.length > 0;
    const touched = values().filter(([name, value]) => value !== before[name] || settles(name));
    if (touched.length === 0) return stop();
    try {
      const changes = touched.map(([name, value]) => [name, READERS[name](value)]);
      await api().edit(memory.id, Object.fromEntries(changes));
    } catch (error) {
      form.querySelector(".problem").textContent = error.message;
      return form.elements[error.field]?.focus();
    }
    stop();
    notify("Saved.");
    dataChanged();
  }

  return form;
}

function fields({ text, conflict, kind, project, tags, importance, title }) {
  const input = (name, value, more) => h("input.field", { name, value, ...more });
  const rival = (version) =>
    h("div.version.wide", h("h3", "Another version"), h("p.text", version));
  const ownTitle = hasOwnTitle({ title, text }) ? title : "";
  const fraction = { type: "number", min: 0, max: 1, step: "any", required: true };
  return [
    conflict.filter((version) => version !== text).map(rival),
    h("label.wide", "Text", h("textarea.field", { name: "text", dir: "auto", rows: 6 }, text)),
    h("label.wide", "Title", input("title", ownTitle, { placeholder: "The first line" })),
    h("label", "Kind", input("kind", kind)),
    h("label", "Project", input("project", project)),
    h("label", "Tags", input("tags", tags.join(", "))),
    h("label", "Importance", input("importance", importance, fraction)),
  ];
}

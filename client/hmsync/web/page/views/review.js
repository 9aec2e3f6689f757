// What waits for a person: rival versions of one text, and corrections that sleep was unsure of.

import { h } from "../dom.js";
import { ago, shortId } from "../format.js";
import { notify } from "../notice.js";
import { button, empty, kindBadge, memoryLink, page } from "../parts.js";
import { api, dataChanged } from "../state.js";

const DOUBTS_SHOWN = 100;
const CONFLICTS_SHOWN = 100;

export async function reviewView() {
  const [conflicts, doubts] = await Promise.all([
    api().list({ conflict: true, limit: CONFLICTS_SHOWN }),
    api().doubts({ limit: DOUBTS_SHOWN }),
  ]);
  return page(
    "Review",
    "Nothing here is lost or decided until you choose.",
    null,
    conflicts.length > 0 && [h("h2", "Edited on two devices at once"), conflicts.map(conflictCard)],
    doubts.length > 0 && [h("h2", "Is this a correction?"), doubts.map(doubtCard)],
    conflicts.length + doubts.length === 0 &&
      empty("review", "Nothing to settle", "Conflicts and doubtful corrections will wait here."),
  );
}

export function versions(memory) {
  const keep = (text) => settled("Kept that version.", api().edit(memory.id, { text }));
  const choice = (text, index) =>
    h(
      "div.version",
      h("h3", `Version ${index + 1}`),
      compared(text, memory.conflict),
      button("Keep this one", () => keep(text), { name: "Keep" }),
    );
  return h("div.versions", memory.conflict.map(choice));
}

function conflictCard(memory) {
  const origin = h(
    "span.label",
    [memory.project, ago(memory.updated_at)].filter(Boolean).join(" · "),
  );
  const heading = h(
    "header",
    kindBadge(memory.kind),
    origin,
    memoryLink(memory.id, "Open to combine"),
  );
  return h("article.card", heading, versions(memory));
}

function doubtCard(doubt) {
  const texts = [doubt.old_text, doubt.new_text];
  const side = (title, id, text) =>
    h("div.version", h("h3", `${title} `, memoryLink(id, shortId(id))), compared(text, texts));
  const answer = (message, replace) => () => settled(message, api().settle(doubt.id, replace));
  return h(
    "article.card",
    h("div.versions", side("Older", doubt.old, texts[0]), side("Newer", doubt.new, texts[1])),
    h(
      "footer",
      h("span.label", `Asked because ${doubt.reason}.`),
      button("Both are true", answer("Kept both.", false)),
      button("The newer replaces it", answer("Replaced.", true), { look: "primary" }),
    ),
  );
}

/** `text`, with the words marked that are not in all of `texts`. */
function compared(text, texts) {
  const vocabularies = texts.map((each) => new Set(each.split(/\s+/)));
  const isShared = (word) => !word.trim() || vocabularies.every((words) => words.has(word));
  const paragraph = h("p.text", { dir: "auto" });
  for (const word of text.split(/(\s+)/)) paragraph.append(isShared(word) ? word : h("mark", word));
  paragraph.normalize();
  return paragraph;
}

async function settled(message, request) {
  await request;
  notify(message);
  dataChanged();
}

// The sorts of question that Review asks. Each source resolves to at most `limit` of them.

import { contrasted } from "../diff.js";
import { h } from "../dom.js";
import { shortId } from "../format.js";
import { button, kindBadge, memoryLink, timeAgo, whereabouts, writer } from "../parts.js";
import { unlessGone } from "../requests.js";
import { proposals } from "./proposals.js";

export const SOURCES = [conflicts, proposals, doubts, statements];

async function conflicts(client, limit) {
  return (await client.list({ conflict: true, limit })).map((memory) => ({
    key: `conflict ${memory.id}`,
    version: memory.version,
    title: "Edited on two devices at once",
    about: () => [kindBadge(memory.kind), whereabouts(memory), memoryLink(memory.id, "Combine")],
    body: (choose) => versions(client, memory, choose),
    hint: "The versions that you do not keep stay in its history.",
    choices: [],
  }));
}

/** The rival texts of a memory, each with a button that passes its choice to `choose`. */
export async function versions(client, memory, choose) {
  const { id, conflict } = memory;
  const writings = await client.writers(id);
  const keep = (text, number) => ({
    done: `Kept version ${number}.`,
    act: async () => {
      const { version } = await client.edit(id, { text, version: memory.version });
      return () => client.reopenConflict(id, { version });
    },
  });
  const side = (text, index) =>
    h(
      "div.version",
      h("h3", `Version ${index + 1}`, byline(writings, text)),
      contrasted(text, conflict),
      button("Keep this one", () => choose(keep(text, index + 1)), { name: `Keep ${index}` }),
    );
  return h("div.versions", conflict.map(side));
}

async function doubts(client, limit) {
  const ask = async (doubt) => {
    const pair = await Promise.all([doubt.old, doubt.new].map((id) => unlessGone(client.get(id))));
    return pair.every(Boolean) && doubtQuestion(client, doubt, ...pair);
  };
  return (await Promise.all((await client.doubts({ limit })).map(ask))).filter(Boolean);
}

function doubtQuestion(client, { id, reason }, older, newer) {
  const side = async (title, memory, other) => {
    const by = byline(await client.writers(memory.id), memory.text);
    const heading = h("h3", `${title} `, memoryLink(memory.id, shortId(memory.id)), by);
    return h("div.version", heading, contrasted(memory.text, [other.text]));
  };
  const answer = (replace) => async () => {
    await client.settle(id, replace, { old_version: older.version, new_version: newer.version });
    return () => client.reopenDoubt(id);
  };
  const sides = () => Promise.all([side("Older", older, newer), side("Newer", newer, older)]);
  const replaces = { key: "y", done: "Replaced.", look: "primary", act: answer(true) };
  return {
    key: `doubt ${id}`,
    version: older.version + newer.version,
    title: "Is this a correction?",
    about: () => whereabouts(newer),
    body: async () => h("div.versions", await sides()),
    hint: `Asked because ${reason}.`,
    choices: [
      { label: "Both are true", key: "n", done: "Kept both.", act: answer(false) },
      { label: "The newer replaces it", ...replaces },
    ],
  };
}

async function statements(client, limit) {
  return (await client.unconfirmed({ limit })).map((memory) => statementQuestion(client, memory));
}

function statementQuestion(client, memory) {
  const { id, version, kind, tags, importance, meta } = memory;
  const proposed = String(meta.proposed_kind ?? "fact");
  const keep = async () => {
    const kept = await client.confirm(id, { version });
    return () => client.edit(id, { kind, tags, importance, meta, version: kept.version });
  };
  const drop = async () => {
    await client.reject(id, { version });
    return () => client.restore(id);
  };
  const body = async () => {
    const [from] = memory.derived_from;
    const source = from && (await unlessGone(client.get(from)));
    const said = source ?? memory;
    const by = byline(await client.writers(said.id), said.text);
    return h(
      "div.version",
      h("h3", memoryLink(id, shortId(id)), by),
      h("p.text", { dir: "auto" }, memory.text),
      source && h("small", "From: ", memoryLink(source.id, source.title)),
    );
  };
  return {
    key: `statement ${id}`,
    version,
    title: "Worth keeping?",
    about: () => [kindBadge(proposed), whereabouts(memory), timeAgo(memory.at)],
    body,
    hint: "No agent is given this unasked until you keep it.",
    choices: [
      { label: "Drop", key: "n", done: "Dropped.", act: drop },
      { label: "Keep", key: "y", done: `Kept, as a ${proposed}.`, look: "primary", act: keep },
    ],
  };
}

function byline(writings, text) {
  const writing = writings.findLast((each) => each.text === text) ?? writings.at(-1);
  return [` · ${writer(writing)} · `, timeAgo(writing.at)];
}

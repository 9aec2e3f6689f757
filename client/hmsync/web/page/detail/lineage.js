// Where a memory came from and what became of it, oldest first.

import { diffed } from "../diff.js";
import { h } from "../dom.js";
import { clip, day } from "../format.js";
import { memoryLink, writer } from "../parts.js";
import { unlessGone } from "../requests.js";
import { api } from "../state.js";

const STEPS_SHOWN = 20; // of each sort
const VERSIONS_OPEN = 5;
const EXCERPT_CHARS = 140;

export async function lineage(memory) {
  const [sources, versions, writings, derived, links] = await Promise.all([
    stillHere(memory.derived_from),
    api().history(memory.id),
    api().writers(memory.id),
    api().derived(memory.id),
    stillHere(memory.links),
  ]);
  const step = (_, index) => versionStep(memory, versions, index, writings);
  const older = versions.slice(0, -VERSIONS_OPEN);
  const ontoggle = ({ target }) => target.append(target.children[1] ?? h("ol", older.map(step)));
  const steps = [
    ...sources.map((source) => neighbour("Drawn from", source)),
    older.length > 0 && h("li", h("details", { ontoggle }, h("summary", `${older.length} older`))),
    ...versions.slice(older.length).map((each, index) => step(each, older.length + index)),
    ...derived.slice(0, STEPS_SHOWN).map((result) => neighbour("Gave rise to", result)),
    ...links.map((linked) => neighbour("Links to", linked)),
  ].filter(Boolean);
  return steps.length > 1 && h("ol.lineage", steps);
}

/** A whole text, marked with what it added and what the next one took out. */
function versionStep(memory, versions, index, writings) {
  const [previous, version, next] = [versions[index - 1], versions[index], versions[index + 1]];
  const text = diffed(version.text, { before: previous?.text, after: next?.text });
  const writing = version.id === memory.id && writings.findLast((w) => w.text === version.text);
  const by = writing?.device && ` · ${writer(writing)}`;
  if (next?.id === version.id) {
    return h("li", h("small", `Earlier text · ${day(version.updated_at)}`, by), text);
  }
  if (version.id === memory.id) {
    const when = day(writing && previous?.id === version.id ? writing.at : version.at);
    return h("li.here", h("small", `This memory · ${when}`, by), previous && text);
  }
  const relation = version.superseded_by ? "Superseded" : "Replaced by";
  return h("li", h("small", `${relation} · ${day(version.at)}`), memoryLink(version.id, text));
}

function neighbour(relation, { id, text, at }) {
  return h("li", h("small", `${relation} · ${day(at)}`), memoryLink(id, clip(text, EXCERPT_CHARS)));
}

async function stillHere(ids) {
  const requests = ids.slice(0, STEPS_SHOWN).map((id) => unlessGone(api().get(id)));
  return (await Promise.all(requests)).filter(Boolean);
}

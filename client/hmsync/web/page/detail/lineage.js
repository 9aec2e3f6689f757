// Where a memory came from and what became of it, oldest first.

import { h } from "../dom.js";
import { clip, day } from "../format.js";
import { memoryLink } from "../parts.js";
import { api } from "../state.js";

const STEPS_SHOWN = 20; // of each sort
const EXCERPT_CHARS = 140;

export async function lineage(memory) {
  const [sources, versions, derived, links] = await Promise.all([
    stillHere(memory.derived_from),
    api().history(memory.id),
    api().derived(memory.id),
    stillHere(memory.links),
  ]);
  const steps = [
    ...sources.map((source) => step("Drawn from", source)),
    ...versions
      .map((version, index) => versionStep(memory, version, versions[index + 1]))
      .slice(-STEPS_SHOWN),
    ...derived.slice(0, STEPS_SHOWN).map((result) => step("Gave rise to", result)),
    ...links.map((linked) => step("Links to", linked)),
  ];
  return steps.length > 1 && h("ol.lineage", steps);
}

function versionStep(memory, version, next) {
  if (next?.id === version.id) return step("Earlier text", version, version.updated_at, false);
  if (version.id !== memory.id)
    return step(version.superseded_by ? "Superseded" : "Replaced by", version);
  return h("li.here", h("small", `This memory · ${day(version.at)}`));
}

function step(relation, memory, time = memory.at, linked = true) {
  const text = clip(memory.text, EXCERPT_CHARS);
  const shown = linked ? memoryLink(memory.id, text) : h("span", { dir: "auto" }, text);
  return h("li", h("small", `${relation} · ${day(time)}`), shown);
}

/** A source or a link may have been purged, or not have arrived yet. */
async function stillHere(ids) {
  const unlessGone = (error) => (error.code === "not_found" ? null : Promise.reject(error));
  const requests = ids.slice(0, STEPS_SHOWN).map((id) => api().get(id).catch(unlessGone));
  return (await Promise.all(requests)).filter(Boolean);
}

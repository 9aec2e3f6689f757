// One memory in a list, and for a search hit, the evidence that counted for it.

import { h } from "../dom.js";
import { clip, hasOwnTitle } from "../format.js";
import { icon } from "../icons.js";
import { kindBadge, stateBadges, timeAgo, whereabouts } from "../parts.js";
import { go } from "../state.js";

const EXCERPT_CHARS = 320;
const REASONS_SHOWN = 4;
const WEIGHT_SHOWN_MIN = 0.005; // smaller ones, and those that count against, are in the tooltip
const REASON_HUES = {
  words: 75,
  meaning: 185,
  reranker: 140,
  entities: 300,
  time: 245,
  speaker: 345,
};
const OTHER_HUE = 265;

export function row({ memory, score, why }, bestScore) {
  const { id, space, project, at } = memory;
  return h(
    "button.row",
    { onclick: () => go({ id }), "data-name": id },
    h(
      "span.origin",
      kindBadge(memory.kind),
      stateBadges(memory),
      whereabouts({ space: space !== "personal" && space, project }),
      memory.pinned && h("span.pinned", { role: "img", "aria-label": "pinned" }, icon("pin")),
      timeAgo(at),
    ),
    hasOwnTitle(memory) && h("strong", { dir: "auto" }, memory.title),
    h("span.excerpt", { dir: "auto" }, clip(excerpt(memory), EXCERPT_CHARS)),
    why && reasons(why, bestScore > 0 ? Math.max(0, score / bestScore) : 0),
  );
}

/** A turn's title is taken from its prompt, so the reply says more. */
function excerpt(memory) {
  const isTurn = memory.kind === "exchange" && hasOwnTitle(memory);
  return (isTurn && memory.text.split("\n\nAssistant: ", 2)[1]) || memory.text;
}

function reasons(why, strength) {
  const weights = Object.entries(why).sort(([, a], [, b]) => b - a);
  const hue = (name) => REASON_HUES[name] ?? OTHER_HUE;
  const parts = weights.filter(([, weight]) => weight >= WEIGHT_SHOWN_MIN);
  return h(
    "span.why",
    { title: weights.map(([name, weight]) => `${name} ${weight.toFixed(2)}`).join(", ") },
    h(
      "span.meter",
      { "--strength": strength },
      h(
        "span",
        parts.map(([name, weight]) => h("i", { "--hue": hue(name), "--share": weight * 1000 })),
      ),
    ),
    parts
      .slice(0, REASONS_SHOWN)
      .map(([name, weight]) =>
        h("span.reason", { "--hue": hue(name) }, name, h("b", weight.toFixed(2))),
      ),
  );
}

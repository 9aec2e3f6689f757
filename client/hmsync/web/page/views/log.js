// Who did what in a company space.

import { h } from "../dom.js";
import { badge, filterChips, listEnd, memoryLink, page, timeAgo } from "../parts.js";
import { owner } from "../session.js";
import { go, place } from "../state.js";

const PAGE_EVENTS = 100;
// The subject of any other event is a member, a device, a proposal or something purged.
const OF_A_MEMORY = /^(added|changed|replaced|invalidated|forgot|restored|approved|(un)?locked)$/;

let limit = PAGE_EVENTS;

export async function logView(changed) {
  if (changed("view", "subject", "filters")) limit = PAGE_EVENTS;
  const { space } = place.subject;
  const events = await owner.spaceLog(space, { ...place.filters, limit });
  return page(
    `Log of ${space}`,
    "Read from what members signed. Times are their own word.",
    h("div.tags", filterChips()),
    h("ul.card.lines", events.map(line)),
    listEnd(events.length, limit, () => (limit += PAGE_EVENTS)),
  );
}

function line({ at, author, action, subject, detail }) {
  const onclick = () => go({ filters: { author } });
  return h(
    "li",
    h(
      "div.label",
      h("div", h("button.link.title", { onclick }, author), " ", badge(action)),
      detail && (OF_A_MEMORY.test(action) ? memoryLink(subject, detail) : detail),
    ),
    at && h("small", timeAgo(at)),
  );
}

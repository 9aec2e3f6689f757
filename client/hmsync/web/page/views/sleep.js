import { h } from "../dom.js";
import { number, plural, shortId } from "../format.js";
import { notify } from "../notice.js";
import { badge, button, empty, listEnd, memoryLink, page, slowButton, timeAgo } from "../parts.js";
import { api, dataChanged } from "../state.js";

const DAYS_SHOWN = 30;
const PAGE_CHANGES = 200;
const HUES = {
  extracted: 185,
  promoted: 150,
  merged: 275,
  superseded: 70,
  ended: 25,
  forgotten: 25,
  noticed: 235,
};

let limit = PAGE_CHANGES;

export async function sleepView(changed) {
  if (changed("view", "user")) limit = PAGE_CHANGES;
  const since = new Date(Date.now() - DAYS_SHOWN * 86_400_000);
  const { slept_at, counts, changes, notices } = await api().wakeSummary({ since, limit });
  const tiles = Object.entries(counts).filter(([, count]) => count > 0);
  return page(
    "Sleep",
    slept_at
      ? ["Last slept ", timeAgo(slept_at), "."]
      : "Sleep draws out facts, merges repeats and retires what was corrected.",
    slowButton("Sleep now", "sleep", sleep),
    notices.map((notice) => h("p.callout", notice)),
    h(
      "div.tiles",
      tiles.map(([action, count]) => h("div.tile", h("b", number(count)), action)),
    ),
    changes.length > 0
      ? [h("h2", `Changes of the last ${DAYS_SHOWN} days`), h("ul.card.lines", changes.map(line))]
      : empty(
          "sleep",
          "No changes lately",
          "What sleep changes is listed here, and can be undone.",
        ),
    listEnd(changes.length, limit, () => (limit += PAGE_CHANGES)),
  );
}

function line(change) {
  const relation = change.action === "extracted" ? "from" : "see";
  const other = change.other && [
    ` · ${relation} `,
    memoryLink(change.other, shortId(change.other)),
  ];
  return h(
    "li",
    h("span.action", badge(change.action, HUES[change.action])),
    h("div.label", memoryLink(change.memory, change.title), h("small", change.reason, other)),
    change.undone
      ? h("span.badge.outline", "undone")
      : button("Undo", () => undo(change), { look: "plain", name: change.id }),
  );
}

async function sleep() {
  const report = await api().sleep();
  const changes = Object.values(report.counts).reduce((sum, count) => sum + count, 0);
  notify(
    `Examined ${plural(report.examined, "memory", "memories")} and made ${plural(changes, "change")}.`,
  );
  dataChanged();
}

async function undo(change) {
  await api().undo(change.id);
  notify("Undone.");
  dataChanged();
}

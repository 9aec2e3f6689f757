// What hooks put before one session's agent, and the marks that change what they put there next.

import { h } from "../dom.js";
import { clock, plural, shortId } from "../format.js";
import { button, empty, memoryLink, page } from "../parts.js";
import { unlessGone } from "../requests.js";
import { owner } from "../session.js";
import { dataChanged, place, visit } from "../state.js";

const MOMENTS = {
  start: "At the start",
  prompt: "With a prompt",
  file: "On opening a file",
  failure: "After a command failed",
  subagent: "To a subagent",
};

export async function shownView() {
  const entries = await owner.shown({ session: place.subject?.session });
  const id = place.subject?.session ?? entries[0]?.session;
  const session = id && (await unlessGone(owner.session(id)));
  const open = () => visit("session", { subject: { session: id } });
  const amount = `${plural(entries.length, "entry", "entries")} and ${tokens(entries)}`;
  const name = session ? `“${session.title}”` : "the latest session";
  const moments = Map.groupBy(entries, ({ moment, at }) => `${moment} ${at}`);
  const advice = "What hooks on this device add to an agent's context is listed for 30 days.";
  return page(
    "Shown to the agent",
    entries.length > 0 ? `${amount}, in ${name}.` : "",
    session && button("The session", open, { symbol: "sessions" }),
    [...moments.values()].map(section),
    entries.length === 0 && empty("shown", "Nothing was shown", advice),
  );
}

const tokens = (entries) =>
  plural(
    entries.reduce((sum, entry) => sum + entry.tokens, 0),
    "token",
  );

function section(entries, number) {
  const [{ moment, at }] = entries;
  return h(
    "section",
    h("h2", MOMENTS[moment] ?? moment, h("small", `${clock(at)} · ${tokens(entries)}`)),
    h(
      "ol.card.lines.entries",
      entries.map((entry) => line(entry, number)),
    ),
  );
}

function line(entry, number) {
  const { id, why, text } = entry;
  const marker = (label, verdict) => {
    const isMarked = entry.mark === verdict;
    const mark = () => owner.mark(id, isMarked ? null : verdict).then(dataChanged);
    const element = button(label, mark, { look: verdict, name: `${verdict} ${number} ${id}` });
    element.ariaPressed = String(isMarked);
    return element;
  };
  return h(
    "li",
    h("p.text", { dir: "auto" }, text),
    h(
      "footer",
      h("small.label", memoryLink(id, shortId(id)), ` · ${why} · ${tokens([entry])}`),
      marker("Useful", "useful"),
      marker("Wrong", "wrong"),
    ),
  );
}

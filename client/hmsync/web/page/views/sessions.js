// Agents' work: a timeline by day and branch, one session, and the story of one file.

import { h } from "../dom.js";
import { clock, dayName, moment, plural } from "../format.js";
import { icon } from "../icons.js";
import { button, empty, filterChips, memoryLink, page, showMore } from "../parts.js";
import { firstOf } from "../requests.js";
import { api, dataChanged, place, visit } from "../state.js";
import { row } from "./row.js";

const PAGE_SESSIONS = 30;
const FILES_SHOWN = 6;
const FILE_MEMORIES_SHOWN = 200;

let wanted = PAGE_SESSIONS;

export async function sessionsView(changed) {
  if (changed("view", "filters", "user")) wanted = PAGE_SESSIONS;
  const found = await firstOf((part) => api().sessions({ ...place.filters, ...part }), wanted + 1);
  const days = Map.groupBy(found.slice(0, wanted), (session) => dayName(session.ended_at));
  const advice = "Run `hmsync install` to record them, or `hmsync import` for past ones.";
  return page(
    "Sessions",
    "What your agents worked on, on every device.",
    h("div.tags", filterChips()),
    [...days].map(([day, sessions]) => h("section.day", h("h2", day), branches(sessions))),
    found.length > wanted && showMore(() => ((wanted += PAGE_SESSIONS), dataChanged())),
    found.length === 0 && empty("sessions", "No sessions", advice),
  );
}

function branches(sessions) {
  const groups = Map.groupBy(sessions, ({ project, branch }) => JSON.stringify([project, branch]));
  return [...groups.values()].map((same) =>
    h("div.card.branch", h("h3", branchLinks(same[0])), h("ol.lines", same.map(line))),
  );
}

function branchLinks({ project, branch }) {
  const only = (text, filters) =>
    h("button.link", { onclick: () => visit("sessions", { filters }) }, text);
  return [
    icon("branch"),
    branch ? only(branch, { project: project ?? undefined, branch }) : "No branch",
    project && h("small", only(project, { project })),
  ];
}

function line(session) {
  const { id, title, ended_at, files } = session;
  const onclick = () => visit("session", { subject: { session: id } });
  const others = files.length - FILES_SHOWN;
  return h(
    "li",
    h("span.clock", clock(ended_at)),
    h(
      "div.label",
      h("button.link.title", { onclick, dir: "auto", "data-name": id }, title),
      h("small", extent(session)),
      h(
        "div.files",
        files.slice(0, FILES_SHOWN).map((file) => fileChip(file, session, file.split("/").at(-1))),
        others > 0 && h("button.file", { onclick }, `+${others}`),
      ),
    ),
  );
}

function extent({ host, exchanges }) {
  return [host, plural(exchanges, "exchange")].filter(Boolean).join(" · ");
}

function fileChip(file, { project }, label = file) {
  const onclick = () => visit("file", { subject: { file, project } });
  return h("button.file", { onclick, title: file }, label);
}

export async function sessionView() {
  const session = await api().session(place.subject.session);
  const { id, title, handoff, files, memories } = session;
  const { exchanges, learned } = Object.groupBy(memories, ({ kind }) =>
    kind === "exchange" ? "exchanges" : "learned",
  );
  const shown = () => visit("shown", { subject: { session: id } });
  return page(
    title,
    `${moment(session.started_at)} · ${extent(session)}`,
    !place.user && button("What it was shown", shown, { symbol: "shown" }),
    h("div.branch", h("h3", branchLinks(session))),
    handoff && [
      h("h2", memoryLink(handoff.id, "Handoff")),
      h("p.version.text", { dir: "auto" }, handoff.text),
    ],
    files.length > 0 && [
      h("h2", "Files changed"),
      h(
        "div.files",
        files.map((file) => fileChip(file, session)),
      ),
    ],
    learned && [h("h2", "Learned"), rows(learned)],
    exchanges && [h("h2", "Exchanges"), rows(exchanges)],
  );
}

export async function fileView() {
  const { file, project } = place.subject;
  const memories = await api().why(file, { project, limit: FILE_MEMORIES_SHOWN });
  return page(
    file,
    "What is known about this file, then the exchanges that changed it, newest first.",
    null,
    memories.length > 0 ? rows(memories) : empty("search", "Nothing", "No memory names it."),
    memories.length === FILE_MEMORIES_SHOWN && h("p.end", `The first ${FILE_MEMORIES_SHOWN}.`),
  );
}

function rows(memories) {
  return h(
    "ol.card.rows",
    memories.map((memory) => h("li", row({ memory }))),
  );
}

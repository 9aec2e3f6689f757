import { allDrafts } from "./drafts.js";
import { h, refill } from "./dom.js";
import { clip, LAYERS, number } from "./format.js";
import { icon } from "./icons.js";
import { showHelp } from "./keys.js";
import { button, iconButton } from "./parts.js";
import { owner } from "./session.js";
import { api, go, latestOnly, place, visit } from "./state.js";
import { toggleTheme } from "./theme.js";

const PARENT_VIEWS = { session: "sessions", file: "sessions", log: "devices" };
const PROJECTS_SHOWN = 8;
const QUESTIONS_COUNTED = 100;
const DRAFT_CHARS_SHOWN = 60;

const element = document.getElementById("sidebar");
const brand = element.firstElementChild;
const entries = h("div.contents");
let stats = null;
let waiting = 0;
let spaces = [];
let allProjects = false;
let filtersOpen = false; // on a narrow screen

brand.after(entries);

export const spaceNames = () => spaces;

export const loadCounts = latestOnly(
  () => {
    const few = { limit: QUESTIONS_COUNTED };
    return Promise.all([
      api().stats(),
      api().doubts(few),
      api().unconfirmed(few),
      place.user ? [] : owner.proposals(),
      owner.syncStatus(),
    ]);
  },
  ([counts, doubts, statements, proposals, status]) => {
    stats = counts;
    waiting = stats.conflicts + doubts.length + statements.length;
    waiting += proposals.filter((proposal) => proposal.may_accept).length;
    spaces = status.spaces.filter((space) => !space.read_only).map((space) => space.name);
    drawSidebar();
  },
);

export function drawSidebar() {
  const toggleFilters = () => ((filtersOpen = !filtersOpen), drawSidebar());
  const opener = button("Filters", toggleFilters, { symbol: "filters", look: "filters" });
  opener.ariaExpanded = String(filtersOpen);
  refill(
    entries,
    place.user && viewingAs(place.user),
    h(
      "div.group.views",
      view("memories", "Memories", stats && count(stats.memories)),
      view("sessions", "Sessions"),
      !place.user && view("shown", "Shown"),
      view("review", "Review", waiting > 0 && h("span.count.waiting", number(waiting))),
      view("sleep", "Sleep"),
      view("devices", "Devices"),
      (place.user || stats?.users > 0) && view("users", "End users", count(stats?.users)),
    ),
    h("div.unsaved", group("Not saved yet", allDrafts().map(unsaved))),
    h(filtersOpen ? "div.facets.open" : "div.facets", stats && facets()),
    h(
      "footer",
      opener,
      iconButton("theme", "Light or dark", toggleTheme),
      iconButton("keys", "Keys", showHelp),
    ),
  );
}

function unsaved({ id, user, values }) {
  const attributes = { onclick: () => go({ id, user }), "data-name": `draft:${id}` };
  const label = clip(values.text, DRAFT_CHARS_SHOWN) || "No text";
  return h("button.entry", attributes, icon("edit"), h("span.label", label));
}

function facets() {
  const projects = Object.entries(stats.by_project).sort(([, a], [, b]) => b - a);
  const shown = allProjects ? projects : projects.slice(0, PROJECTS_SHOWN);
  const showAll = () => ((allProjects = true), drawSidebar());
  const layers = Object.entries(stats.by_layer);
  return [
    group(
      "Spaces",
      Object.entries(stats.by_space).map(([name, n]) => facet("space", name, name, n)),
    ),
    group("Projects", [
      ...shown.map(([name, n]) => facet("project", name, name, n)),
      shown.length < projects.length && h("button.entry.quiet", { onclick: showAll }, "Show all"),
    ]),
    group(
      "Layers",
      layers.map(([layer, n]) => facet("layer", Number(layer), LAYERS[layer], n)),
    ),
    group("Show", [
      facet("pinned", true, "Pinned", stats.pinned),
      facet("parent", "", "Top level only"),
      facet("status", "superseded", "Superseded", stats.superseded),
      facet("status", "forgotten", "Forgotten", stats.forgotten),
    ]),
  ];
}

function group(title, entries) {
  return entries.some(Boolean) && h("section.group", h("h2", title), entries);
}

function view(name, label, trailing) {
  const attributes = {
    onclick: () => visit(name),
    "aria-current": (PARENT_VIEWS[place.view] ?? place.view) === name && "page",
    "data-name": name,
  };
  return h("button.entry", attributes, icon(name), h("span.label", label), trailing);
}

function facet(name, value, label, memories) {
  const chosen = place.view === "memories" && place.filters[name] === value;
  const onclick = () => {
    filtersOpen = false;
    if (place.view !== "memories") return visit("memories", { filters: { [name]: value } });
    go({ filters: { ...place.filters, [name]: chosen ? undefined : value }, id: null });
  };
  const attributes = {
    onclick,
    title: label,
    "aria-pressed": String(chosen),
    "data-name": `${name}:${value}`,
  };
  return h("button.entry", attributes, h("span.label", label), count(memories));
}

function count(memories) {
  return memories != null && h("span.count", number(memories));
}

function viewingAs(user) {
  const leave = () => visit("memories", { user: null });
  return h(
    "div.viewing",
    h("span.label", { title: user.name }, `As ${user.name}`),
    iconButton("close", "Back to your own", leave),
  );
}

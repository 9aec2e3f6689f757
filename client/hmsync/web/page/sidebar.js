import { fill, h } from "./dom.js";
import { LAYERS, number } from "./format.js";
import { icon } from "./icons.js";
import { showHelp } from "./keys.js";
import { iconButton } from "./parts.js";
import { api, go, latestOnly, place } from "./state.js";
import { toggleTheme } from "./theme.js";

const PROJECTS_SHOWN = 8;
const DOUBTS_COUNTED = 100;

const element = document.getElementById("sidebar");
const brand = element.firstElementChild;
let stats = null;
let doubts = [];
let allProjects = false;

export const loadCounts = latestOnly(
  () => Promise.all([api().stats(), api().doubts({ limit: DOUBTS_COUNTED })]),
  (answers) => {
    [stats, doubts] = answers;
    drawSidebar();
  },
);

export function drawSidebar() {
  const waiting = stats && stats.conflicts + doubts.length;
  fill(
    element,
    brand,
    place.user && viewingAs(place.user),
    h(
      "div.group",
      view("memories", "Memories", stats && count(stats.memories)),
      view("review", "Review", waiting > 0 && h("span.count.waiting", number(waiting))),
      view("sleep", "Sleep"),
      view("devices", "Devices"),
      (place.user || stats?.users > 0) && view("users", "End users", count(stats?.users)),
    ),
    h("div.facets", stats && facets()),
    h(
      "footer",
      iconButton("theme", "Light or dark", toggleTheme),
      iconButton("keys", "Keys", showHelp),
    ),
  );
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
    onclick: () => go({ view: name, id: null, query: "", filters: {} }),
    "aria-current": place.view === name && "page",
    "data-name": name,
  };
  return h("button.entry", attributes, icon(name), h("span.label", label), trailing);
}

function facet(name, value, label, memories) {
  const chosen = place.view === "memories" && place.filters[name] === value;
  const filters = { ...place.filters, [name]: chosen ? undefined : value };
  const attributes = {
    onclick: () => go({ view: "memories", filters, id: null }),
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
  const leave = () => go({ user: null, id: null, filters: {} });
  return h(
    "div.viewing",
    h("span.label", `As ${user.name}`),
    iconButton("close", "Back to your own", leave),
  );
}

// Searching and browsing. The search box outlives its results, so typing is never interrupted.

import { fill, h } from "../dom.js";
import { LAYERS, plural, shortId } from "../format.js";
import { icon } from "../icons.js";
import { button, empty } from "../parts.js";
import { api, go, latestOnly, place } from "../state.js";
import { row } from "./row.js";

const PAGE_ROWS = 40;
const ROWS_MAX = 1000; // the most that the API gives at once
const TYPING_PAUSE_MS = 120;

const roomForDetail = matchMedia("(min-width: 1100px)");

const input = h("input", {
  type: "search",
  placeholder: "Search by words or by meaning",
  "aria-label": "Search",
  autocomplete: "off",
  spellcheck: "false",
  oninput: searchSoon,
  onkeydown: leaveSearch,
});
const summary = h("div.summary");
const results = h("div.results");
const view = h(
  "div.memories",
  h("header", h("label.search", icon("search"), input, h("kbd", "/")), summary),
  results,
);

let typingTimer;
let rowsWanted = PAGE_ROWS;

export async function memoriesView(changed) {
  const isNewList = changed("view", "query", "filters", "user");
  if (isNewList) {
    rowsWanted = PAGE_ROWS;
    if (input.value.trim() !== place.query) input.value = place.query;
  }
  await load(isNewList);
  return view;
}

export function focusSearch() {
  if (place.view !== "memories") go({ view: "memories", id: null });
  if (!view.isConnected) fill(document.getElementById("view"), view);
  input.focus();
  input.select();
}

export function moveSelection(step) {
  if (!view.isConnected) return;
  const rows = [...results.querySelectorAll(".row")];
  const next = rows[rows.findIndex((each) => each.dataset.name === place.id) + step];
  if (!next) return;
  next.focus();
  go({ id: next.dataset.name }, { replace: true });
}

/** Only one row is a tab stop, so that Tab leads from the list to the memory beside it. */
export function markSelection() {
  const rows = [...results.querySelectorAll(".row")];
  const chosen = rows.find((each) => each.dataset.name === place.id);
  for (const each of rows) {
    each.ariaCurrent = each === chosen ? "true" : null;
    each.tabIndex = each === (chosen ?? rows[0]) ? 0 : -1;
  }
}

const load = latestOnly(fetchHits, (hits, isNewList) => {
  const more = hits.length === rowsWanted;
  fill(summary, h("span", headline(hits.length, more)), chips());
  fill(
    results,
    hits.length
      ? h(
          "ol",
          hits.map((hit) => h("li", row(hit, hits[0].score))),
        )
      : nothing(),
  );
  if (more)
    results.append(rowsWanted < ROWS_MAX ? moreButton() : h("p.end", "Filter to see others."));
  if (isNewList) results.scrollTop = 0;
  if (isNewList && !place.id && place.view === "memories" && roomForDetail.matches) {
    go({ id: hits[0]?.memory.id ?? null }, { replace: true });
  }
  markSelection();
});

async function fetchHits() {
  const options = { ...place.filters, limit: rowsWanted };
  // Looking through memories is not using them, so it does not slow their fading.
  if (place.query) return api().search(place.query, { ...options, reinforce: false });
  return (await api().list(options)).map((memory) => ({ memory }));
}

function searchSoon() {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(search, TYPING_PAUSE_MS);
}

function search() {
  clearTimeout(typingTimer);
  const query = input.value.trim();
  if (query !== place.query) go({ query, id: null }, { replace: place.query !== "" });
}

function leaveSearch(event) {
  if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  if (input.value.trim() !== place.query) return search();
  results.querySelector('.row[tabindex="0"]')?.focus();
}

function headline(count, more) {
  if (place.query) return `${more ? "The best " : ""}${plural(count, "match", "matches")}`;
  return `${more ? "The newest " : ""}${plural(count, "memory", "memories")}`;
}

function chips() {
  const chosen = Object.entries(place.filters).filter(([, value]) => value !== undefined);
  return chosen.map(([name, value]) => {
    const onclick = () => go({ filters: { ...place.filters, [name]: undefined }, id: null });
    return h(
      "button.chip",
      { onclick, title: "Remove this filter" },
      describe(name, value),
      icon("close"),
    );
  });
}

function describe(name, value) {
  if (name === "parent") return value ? `under ${shortId(value)}` : "top level";
  if (name === "layer") return `layer: ${LAYERS[value]}`;
  return value === true ? name : `${name}: ${value}`;
}

function moreButton() {
  return h(
    "p.end",
    button("Show more", async () => {
      const firstNew = rowsWanted;
      rowsWanted = Math.min(2 * rowsWanted, ROWS_MAX);
      await load(false);
      results.querySelectorAll(".row")[firstNew]?.focus();
    }),
  );
}

function nothing() {
  if (place.query || chips().length) {
    return empty("search", "Nothing matches", "Try other words, or remove a filter.");
  }
  return empty(
    "memories",
    "Nothing is remembered yet",
    "Start with `hmsync add` or `hmsync import`.",
  );
}

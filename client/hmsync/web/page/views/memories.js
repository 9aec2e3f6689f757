// Searching and browsing. The search box outlives its results, so typing is never interrupted.

import { NEW } from "../drafts.js";
import { arrange, fill, h, refill } from "../dom.js";
import { plural } from "../format.js";
import { icon } from "../icons.js";
import { button, empty, filterChips, isComposing, showMore } from "../parts.js";
import { firstOf, ROWS_AT_ONCE, unlessGone } from "../requests.js";
import { api, browse, go, latestOnly, place } from "../state.js";
import { row } from "./row.js";

const PAGE_ROWS = 40;
const TYPING_PAUSE_MS = 160;
const ID = /^[0-9a-f]{4,32}$/i;
// Search ranks whatever is nearest, even to nonsense. Without one of these, a hit is a guess.
const EVIDENCE_MIN = {
  ...{ words: 0, entities: 0, origin: 0, time: 0, speaker: 0 },
  ...{ meaning: 0.2, reranker: 0.06 }, // fitted by tests/benchmarks/page_cutoff.py
  "replaces a match": 0.4, // the whole score of that match, of which a good one has 0.5
};

const roomForDetail = matchMedia("(min-width: 1100px)");

const input = h("input", {
  type: "search",
  placeholder: "Search by words or by meaning",
  "aria-label": "Search",
  autocomplete: "off",
  spellcheck: "false",
  oninput: searchSoon,
  oncompositionend: searchSoon,
  onkeydown: leaveSearch,
});
const summary = h("div.summary");
const list = h("ol");
const end = h("div");
const results = h("div.results", list, end);
const box = h("label.search", icon("search"), input, h("kbd", "/"));
const compose = button("New", () => go({ id: NEW }), { symbol: "add" });
const view = h("div.memories", h("header", box, compose, summary), results);

let typingTimer;
let rowsWanted = PAGE_ROWS;
let withGuesses = false;
let isNewList = true;
let items = new Map(); // the elements of `list`, by their memories' ids

export async function memoriesView(changed) {
  if (changed("view", "query", "filters", "user")) {
    [isNewList, rowsWanted, withGuesses] = [true, PAGE_ROWS, false];
    if (changed("view", "query") && input.value.trim() !== place.query) input.value = place.query;
  }
  await load();
  return view;
}

export function focusSearch() {
  if (place.view !== "memories") browse({});
  if (!view.isConnected) fill(document.getElementById("view"), view);
  input.focus();
  input.select();
}

export function moveSelection(step) {
  if (!view.isConnected) return;
  const rows = [...results.querySelectorAll(".row")];
  const next = rows[rows.findIndex((each) => each.dataset.name === place.id) + step];
  if (!next) return step > 0 && end.querySelector('[data-name="Show more"]')?.click();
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

const load = latestOnly(fetchHits, ({ hits, more, guesses }) => {
  refill(summary, h("span", headline(hits.length, more)), filterChips());
  drawRows(hits);
  const guess = () => ((withGuesses = true), load());
  refill(
    end,
    hits.length === 0 && nothing(),
    more && showMore(lengthen),
    !more && guesses > 0 && showMore(guess, "Show distant matches"),
  );
  if (isNewList) results.scrollTop = 0;
  if (isNewList && !place.id && place.view === "memories" && roomForDetail.matches) {
    go({ id: hits[0]?.memory.id ?? null }, { replace: true });
  }
  isNewList = false;
  markSelection();
});

function drawRows(hits) {
  const best = Math.max(0, ...hits.slice(0, 2).map((hit) => hit.score ?? 0));
  const itemFor = (hit) => {
    const look = JSON.stringify([hit.memory.version, hit.why, best]);
    const known = items.get(hit.memory.id);
    return known?.look === look ? known : { look, element: h("li", row(hit, best)) };
  };
  if (isNewList) items.clear();
  items = new Map(hits.map((hit) => [hit.memory.id, itemFor(hit)]));
  arrange(
    list,
    [...items.values()].map((item) => item.element),
  );
}

async function fetchHits() {
  const found = await (place.query ? searched() : listed());
  // The chosen memory keeps its row after it is forgotten, so that you keep your place.
  const [id, index] = [place.id, [...items.keys()].indexOf(place.id)];
  if (!isNewList && index >= 0 && !found.hits.some((hit) => hit.memory.id === id)) {
    const memory = await unlessGone(api().get(id));
    if (memory) found.hits.splice(index, 0, { memory });
  }
  return found;
}

async function listed() {
  const [client, filters] = [api(), place.filters];
  const found = await firstOf((part) => client.list({ ...filters, ...part }), rowsWanted + 1);
  const hits = found.slice(0, rowsWanted).map((memory) => ({ memory }));
  return { hits, more: found.length > rowsWanted };
}

async function searched() {
  const limit = Math.min(rowsWanted, ROWS_AT_ONCE);
  // Looking through memories is not using them, so it does not slow their fading.
  const options = { ...place.filters, limit, reinforce: false, rerank: true };
  const [named, all] = await Promise.all([byId(place.query), api().search(place.query, options)]);
  const ranked = all.filter((hit) => withGuesses || hasEvidence(hit));
  const others = ranked.filter((hit) => hit.memory.id !== named?.id);
  return {
    hits: named ? [{ memory: named }, ...others] : ranked,
    more: all.length === limit && limit < ROWS_AT_ONCE && ranked.includes(all.at(-1)),
    guesses: all.length - ranked.length,
  };
}

async function byId(query) {
  const unlessShared = (error) => (error.code === "invalid_input" ? null : Promise.reject(error));
  return ID.test(query) ? unlessGone(api().get(query)).catch(unlessShared) : null;
}

function hasEvidence({ why }) {
  return Object.entries(EVIDENCE_MIN).some(([name, least]) => why[name] > least);
}

async function lengthen() {
  const firstNew = items.size;
  rowsWanted += Math.min(rowsWanted, ROWS_AT_ONCE);
  await load();
  list.querySelectorAll(".row")[firstNew]?.focus();
}

function searchSoon(event) {
  clearTimeout(typingTimer);
  if (!event.isComposing) typingTimer = setTimeout(search, TYPING_PAUSE_MS);
}

function search() {
  clearTimeout(typingTimer);
  const query = input.value.trim();
  if (query === place.query || place.view !== "memories") return;
  go({ query, id: null }, { replace: place.query !== "" });
}

function leaveSearch(event) {
  if (isComposing(event) || !["Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  if (input.value.trim() !== place.query) return search();
  results.querySelector('.row[tabindex="0"]')?.focus();
}

function headline(count, more) {
  if (place.query) return `${more ? "The best " : ""}${plural(count, "match", "matches")}`;
  return `${more ? "The newest " : ""}${plural(count, "memory", "memories")}`;
}

function nothing() {
  if (place.query || filterChips().length) {
    return empty("search", "Nothing matches", "Try other words, or remove a filter.");
  }
  return empty("memories", "Nothing is remembered yet", "Press New, or run `hmsync import`.");
}

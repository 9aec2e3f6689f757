// What waits for a person. Cards keep their order during a visit, and new ones come last.

import { arrange, fill, h } from "../dom.js";
import { empty, page, showMore } from "../parts.js";
import { Card } from "../review/card.js";
import { SOURCES } from "../review/questions.js";
import { api, latestOnly } from "../state.js";

const OF_EACH_SORT = 20;
const OF_EACH_SORT_MAX = 1000;

const list = h("div.cards", { onpointerdown: choosePointedAt });
const end = h("div");
const view = page("Review", "Nothing here is decided until you choose.", null, list, end);

let cards, answered, current, limit;
let isPointing = false;

addEventListener("keydown", () => (isPointing = false), { capture: true });

export async function reviewView(changed) {
  if (changed("view", "user"))
    [cards, answered, current, limit] = [new Map(), [], null, OF_EACH_SORT];
  await load();
  return view;
}

export function moveCard(step) {
  const all = [...cards.values()];
  select(all[all.indexOf(current) + step] ?? current);
}

export function answerCard(key) {
  const choice = current?.question.choices.find((each) => each.key === key);
  return choice && current.choose(choice);
}

export async function undoLast() {
  const card = answered.findLast((each) => each.state === "answered");
  if (!card?.canUndo) return;
  await card.undo();
  select(card);
}

const load = latestOnly(fetchCards, ({ fetched, more }) => {
  for (const [key, card] of cards) if (!fetched.has(key)) card.leave();
  for (const [key, card] of fetched) {
    if (current?.question.key === key) current = card;
    cards.set(key, card);
  }
  const all = [...cards.values()];
  arrange(
    list,
    all.map((card) => card.element),
  );
  if (!current) current = all[0];
  markCurrent();
  const widen = () => ((limit = Math.min(2 * limit, OF_EACH_SORT_MAX)), load());
  const advice =
    "Conflicts, proposals, doubtful corrections and unconfirmed statements will wait here.";
  fill(
    end,
    more && showMore(widen),
    fetched.size === 0 && empty("review", "Nothing waits", advice),
  );
});

async function fetchCards() {
  const sorts = await Promise.all(SOURCES.map((source) => source(api(), limit)));
  const fetched = await Promise.all(sorts.flat().map(cardFor));
  return {
    fetched: new Map(fetched.map((card) => [card.question.key, card])),
    more: limit < OF_EACH_SORT_MAX && sorts.some((questions) => questions.length === limit),
  };
}

function cardFor(question) {
  const known = cards.get(question.key);
  if (known?.question.version === question.version && known.state !== "gone") return known;
  return new Card(question, advance).draw();
}

function advance(card) {
  answered.push(card);
  const all = [...cards.values()];
  const next = all.slice(all.indexOf(card)).find((each) => each.state === "open");
  select(next ?? card);
}

function choosePointedAt({ target }) {
  isPointing = true;
  select([...cards.values()].find((card) => card.element.contains(target)) ?? current);
}

function select(card) {
  current = card;
  markCurrent();
  // A card must not slide under the pointer.
  if (!isPointing) card?.element.scrollIntoView({ block: "nearest" });
}

function markCurrent() {
  for (const card of cards.values()) card.element.ariaCurrent = card === current ? "true" : null;
}

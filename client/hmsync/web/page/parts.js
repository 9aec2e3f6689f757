// Small pieces that several views share.

import { h } from "./dom.js";
import { ago, LAYERS, moment, number, shortId } from "./format.js";
import { icon } from "./icons.js";
import { ROWS_AT_ONCE } from "./requests.js";
import { dataChanged, go, place } from "./state.js";

const HUES = {
  decision: 275,
  fact: 235,
  lesson: 70,
  error: 25,
  rule: 5,
  convention: 5,
  preference: 330,
  task: 150,
  milestone: 150,
  skill: 185,
  infrastructure: 210,
  person: 310,
};

export function kindBadge(kind) {
  return badge(kind, Object.hasOwn(HUES, kind) ? HUES[kind] : undefined);
}

export function badge(text, hue) {
  return hue === undefined ? h("span.badge", text) : h("span.badge.tinted", { "--hue": hue }, text);
}

export function stateBadges(memory) {
  return [
    memory.status !== "active" && h("span.badge.outline", memory.status),
    memory.tags.includes("unconfirmed") && h("span.badge.outline", "unconfirmed"),
    memory.conflict.length > 0 && h("span.badge.warning", "conflict"),
  ];
}

export function button(label, onclick, { symbol, look, name = label } = {}) {
  const attributes = { type: "button", onclick, "data-name": name };
  return h(
    look ? `button.button.${look}` : "button.button",
    attributes,
    symbol && icon(symbol),
    label,
  );
}

export function iconButton(symbol, label, onclick) {
  const attributes = { onclick, title: label, "aria-label": label, "data-name": symbol };
  return h("button.icon-button", attributes, icon(symbol));
}

export function memoryLink(id, text) {
  return h("button.link", { onclick: () => go({ id }), dir: "auto" }, text);
}

/** live.js keeps its words up to date. */
export function timeAgo(time) {
  const onpointerenter = ({ currentTarget }) => (currentTarget.title = moment(time));
  return h("time", { datetime: time, onpointerenter }, ago(time));
}

export function writer({ author, device }) {
  return `${author ?? "you"} on ${device ?? (author ? "an unknown device" : "this device")}`;
}

export function showMore(onclick, label = "Show more") {
  return h("p.end", button(label, onclick));
}

/** The end of a list that has no offset, and so shows no more than one request gives. */
export function listEnd(count, limit, raiseLimit) {
  if (count < limit) return null;
  if (limit >= ROWS_AT_ONCE) return h("p.end", `The latest ${number(limit)}.`);
  return showMore(() => (raiseLimit(), dataChanged()));
}

export function whereabouts({ space, project }) {
  return h("span.label", [space, project].filter(Boolean).join(" · "));
}

export function filterChips() {
  const chosen = Object.entries(place.filters).filter(([, value]) => value !== undefined);
  return chosen.map(([name, value]) => {
    const onclick = () => go({ filters: { ...place.filters, [name]: undefined }, id: null });
    const attributes = { onclick, title: "Remove this filter" };
    return h("button.chip", attributes, describeFilter(name, value), icon("close"));
  });
}

function describeFilter(name, value) {
  if (name === "parent") return value ? `under ${shortId(value)}` : "top level";
  if (name === "layer") return `layer: ${LAYERS[value]}`;
  return value === true ? name : `${name}: ${value}`;
}

/** Whether a key belongs to an input method. Safari ends the composition before it says so. */
export function isComposing(event) {
  return event.isComposing || event.keyCode === 229;
}

export function empty(symbol, title, advice) {
  return h("div.empty", icon(symbol), h("h2", title), h("p", withCode(advice)));
}

/** For the page's own messages, which put commands between backticks. */
export function withCode(message) {
  return message.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
}

export function page(title, summary, action, ...contents) {
  return h("div.page", h("header", h("div", h("h1", title), h("p", summary)), action), contents);
}

/** A button for slow work, which shows that it is under way and cannot be pressed twice. */
export function slowButton(label, symbol, work) {
  const element = button(label, run, { symbol, look: "primary" });
  async function run() {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    await work().finally(() => (element.ariaBusy = null));
  }
  return element;
}

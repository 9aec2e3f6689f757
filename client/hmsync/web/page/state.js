// Where the user is. It is kept out of the address, so that no search enters the browser's history.

import { owner } from "./session.js";

const START = { view: "memories", subject: null, query: "", filters: {}, id: null, user: null };

const listeners = [];

export let place = history.state ?? START;

/** `listener` gets a test of what changed: a key of `place`, or "data", "drafts" or "time". */
export function listen(listener) {
  listeners.push(listener);
}

export function go(changes, { replace = false } = {}) {
  const next = { ...place, ...changes };
  history[replace ? "replaceState" : "pushState"](next, "");
  arrive(next);
}

export function visit(view, more) {
  go({ ...START, user: place.user, view, ...more });
}

export function browse(filters) {
  visit("memories", { filters });
}

export const dataChanged = () => announce(["data"]);
export const draftsChanged = () => announce(["drafts"]);
export const timePassed = () => announce(["time"]);

export function start() {
  addEventListener("popstate", (event) => arrive(event.state ?? START));
  announce(Object.keys(START));
}

/** The memory on show: the owner's, or one end user's. */
export function api() {
  return place.user ? owner.forUser(place.user.name, place.user) : owner;
}

/** Wraps a load so that its answer is shown only if no later load has begun. */
export function latestOnly(load, show) {
  let latest = 0;
  return async (...values) => {
    const turn = ++latest;
    const answer = await load(...values);
    if (turn === latest) show(answer, ...values);
  };
}

function arrive(next) {
  const differs = (name) => JSON.stringify(next[name]) !== JSON.stringify(place[name]);
  const changed = Object.keys(START).filter(differs);
  place = next;
  announce(changed);
}

function announce(changed) {
  for (const listener of listeners) listener((...names) => names.some((n) => changed.includes(n)));
}

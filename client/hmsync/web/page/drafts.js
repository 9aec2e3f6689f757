// What has been typed and not saved. It lasts as long as the tab, through reloads. Local storage
// would outlive the tab, and show it to the next program that listens on this port.

import { notify } from "./notice.js";
import { draftsChanged, place } from "./state.js";

/** As `place.id`, the memory that is yet to be written. */
export const NEW = "new";

const drafts = new Map(JSON.parse(sessionStorage.drafts ?? "[]"));
const keyOf = (id, user) => JSON.stringify([id, user]);

export const allDrafts = () => [...drafts.values()];
export const draftOf = (id) => drafts.get(keyOf(id, place.user));

/** A draft has an `id`, a `user`, the form's `values`, and the `base` that they started from. */
export function keepDraft(draft) {
  drafts.set(keyOf(draft.id, draft.user), draft);
  store();
}

export function dropDraft(draft) {
  if (drafts.delete(keyOf(draft.id, draft.user))) store();
}

function store() {
  try {
    sessionStorage.drafts = JSON.stringify([...drafts]);
  } catch {
    notify("The browser has no room for this draft. Save it before you reload.", { failed: true });
  }
  draftsChanged();
}

addEventListener("beforeunload", (event) => {
  if (drafts.size > 0) event.preventDefault();
});

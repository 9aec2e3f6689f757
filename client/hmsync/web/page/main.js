import { allDrafts } from "./drafts.js";
import { fill, h, painted, refill } from "./dom.js";
import { listenForKeys } from "./keys.js";
import { stayFresh } from "./live.js";
import { notify } from "./notice.js";
import { empty } from "./parts.js";
import { drawSidebar, loadCounts } from "./sidebar.js";
import { dataChanged, latestOnly, listen, place, start } from "./state.js";
import { markSelection, memoriesView } from "./views/memories.js";

// What the first results do not need is loaded on first use. index.html preloads the rest.
const lazy = (file, name) => async (changed) =>
  (await import(`./views/${file}.js`))[`${name ?? file}View`](changed);
const VIEWS = {
  memories: memoriesView,
  sessions: lazy("sessions"),
  session: lazy("sessions", "session"),
  file: lazy("sessions", "file"),
  shown: lazy("shown"),
  review: lazy("review"),
  sleep: lazy("sleep"),
  devices: lazy("devices"),
  log: lazy("log"),
  users: lazy("users"),
};
const PLACE = ["view", "subject", "query", "filters", "user"];

const main = document.getElementById("view");
const detail = document.getElementById("detail");
let hasMoved = false;

// A view that holds something typed gives the same element each time, and updates it itself.
const showView = latestOnly(
  (changed) => VIEWS[place.view](changed),
  (view) => {
    if (main.firstChild !== view) (hasMoved ? fill : refill)(main, view);
    if (hasMoved) main.scrollTop = 0;
    hasMoved = false;
  },
);

listen(async (changed) => {
  hasMoved ||= changed(...PLACE);
  // A relay's health changes with no write.
  const isStale = changed(...PLACE, "data") || (changed("time") && place.view === "devices");
  // The results are asked for first, and all that competes with them waits until they are on show.
  const shown = isStale && showView(changed);
  if (changed(...PLACE, "id", "drafts")) drawSidebar();
  if (changed("id")) markSelection();
  if (changed("id", "user", "data") && (place.id || !detail.hidden)) showDetailAfter(shown);
  await shown;
  if (changed("view", "user", "data")) await painted().then(loadCounts);
});

async function showDetailAfter(shown) {
  if (detail.hidden) await Promise.allSettled([shown]).then(painted);
  const { showDetail } = await import("./detail/detail.js");
  await showDetail();
}

addEventListener("unhandledrejection", ({ reason }) => {
  if (reason.code === "unauthorized") return lock();
  notify(reason.message, { failed: true });
  if (reason.code === "changed") dataChanged();
});

function lock() {
  document.body.className = "locked";
  document.getElementById("offline").hidden = true;
  const unsaved = allDrafts().map(({ values }) =>
    h("div.version", h("h3", "Not saved yet"), h("p.text", values.text)),
  );
  const advice = "Open the address that `hmsync ui` printed, in this tab.";
  fill(main, empty("keys", "This page is locked", advice), h("div.page", unsaved));
}

// After a button's first click, another may have taken its place under the pointer.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest(".button, #notice")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

listenForKeys();
start();
stayFresh();

import { fill, painted } from "./dom.js";
import { listenForKeys } from "./keys.js";
import { notify } from "./notice.js";
import { empty } from "./parts.js";
import { drawSidebar, loadCounts } from "./sidebar.js";
import { dataChanged, latestOnly, listen, place, start } from "./state.js";
import { markSelection, memoriesView } from "./views/memories.js";

// What the first results do not need is loaded on first use. index.html preloads the rest.
const VIEWS = {
  memories: memoriesView,
  review: async () => (await import("./views/review.js")).reviewView(),
  sleep: async () => (await import("./views/sleep.js")).sleepView(),
  devices: async () => (await import("./views/devices.js")).devicesView(),
  users: async () => (await import("./views/users.js")).usersView(),
};

const main = document.getElementById("view");
const detail = document.getElementById("detail");

const showView = latestOnly(
  (changed) => VIEWS[place.view](changed),
  (view) => main.firstChild === view || fill(main, view),
);

listen(async (changed) => {
  // The results are asked for first, and all that competes with them waits until they are on show.
  const shown = changed("view", "query", "filters", "user", "data") && showView(changed);
  drawSidebar();
  markSelection();
  if (changed("id", "data") && (place.id || !detail.hidden)) showDetailAfter(shown);
  await shown;
  if (changed("view", "user", "data")) await painted().then(loadCounts);
});

async function showDetailAfter(shown) {
  if (detail.hidden) await Promise.allSettled([shown]).then(painted);
  const { showDetail } = await import("./detail/detail.js");
  await showDetail();
}

addEventListener("unhandledrejection", ({ reason }) => {
  if (reason.code !== "unauthorized") return notify(reason.message, { failed: true });
  document.body.className = "locked";
  fill(main, empty("keys", "This page is locked", "Open the address that `hmsync ui` printed."));
});

// Agents and other devices write while the page is in the background.
document.addEventListener("visibilitychange", () => document.hidden || dataChanged());

listenForKeys();
start();

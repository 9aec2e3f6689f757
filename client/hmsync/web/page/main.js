import { showDetail } from "./detail/detail.js";
import { fill } from "./dom.js";
import { listenForKeys } from "./keys.js";
import { notify } from "./notice.js";
import { empty } from "./parts.js";
import { drawSidebar, loadCounts } from "./sidebar.js";
import { dataChanged, latestOnly, listen, place, start } from "./state.js";
import { devicesView } from "./views/devices.js";
import { markSelection, memoriesView } from "./views/memories.js";
import { reviewView } from "./views/review.js";
import { sleepView } from "./views/sleep.js";
import { usersView } from "./views/users.js";

const VIEWS = {
  memories: memoriesView,
  review: reviewView,
  sleep: sleepView,
  devices: devicesView,
  users: usersView,
};

const main = document.getElementById("view");

const showView = latestOnly(
  (changed) => VIEWS[place.view](changed),
  (view) => main.firstChild === view || fill(main, view),
);

listen(async (changed) => {
  document.body.dataset.view = place.view;
  drawSidebar();
  markSelection();
  if (changed("id", "data")) showDetail();
  if (changed("view", "query", "filters", "user", "data")) await showView(changed);
  // Counting reads every memory, so it waits until the results are on show.
  if (changed("view", "user", "data")) await loadCounts();
});

addEventListener("unhandledrejection", ({ reason }) => {
  if (reason.code !== "unauthorized") return notify(reason.message, { failed: true });
  document.body.className = "locked";
  fill(main, empty("keys", "This page is locked", "Open the address that `hmsync ui` printed."));
});

// Agents and other devices write while the page is in the background.
document.addEventListener("visibilitychange", () => document.hidden || dataChanged());

listenForKeys();
start();

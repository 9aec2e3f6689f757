// Agents and other devices write while the page is open, so it asks often whether they have.

import { ago } from "./format.js";
import { owner } from "./session.js";
import { dataChanged, timePassed } from "./state.js";

const POLL_MS = 2000;

const offline = document.getElementById("offline");
let marker;

export function stayFresh() {
  document.addEventListener("visibilitychange", check);
  const again = () => setTimeout(() => check().finally(again), POLL_MS);
  again();
}

async function check() {
  if (document.hidden || document.body.classList.contains("locked")) return;
  for (const time of document.querySelectorAll("time[datetime]")) {
    const words = ago(time.dateTime);
    if (time.textContent !== words) time.textContent = words;
  }
  const before = marker;
  try {
    marker = await owner.marker();
  } catch (error) {
    marker = null;
    offline.hidden = error.status !== 0;
    if (offline.hidden) throw error;
    return;
  }
  offline.hidden = true;
  if (marker === before) timePassed();
  else dataChanged();
}

// The token arrives after the # of the address, which browsers do not send, and is then removed.

import { Client } from "../javascript/hmsync.js";

const given = new URLSearchParams(location.hash.slice(1));
history.replaceState(history.state, "", "/");

if (given.has("token")) sessionStorage.token = given.get("token");
if (given.has("ticket")) {
  const headers = { Authorization: `Bearer ${given.get("ticket")}` };
  const response = await fetch("/page/session", { method: "POST", headers });
  if (response.ok) sessionStorage.token = (await response.json()).token;
}

// Opening a new address in the same tab changes only what follows the #.
addEventListener("hashchange", () => location.hash && location.reload());

export const owner = new Client(location.origin, sessionStorage.token ?? "");

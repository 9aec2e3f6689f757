import { h } from "../dom.js";
import { ago, number, plural, shortId } from "../format.js";
import { icon } from "../icons.js";
import { notify } from "../notice.js";
import { badge, button, empty, page, slowButton, withCode } from "../parts.js";
import { owner } from "../session.js";
import { dataChanged, visit } from "../state.js";

const HEALTH = { "in sync": "good", behind: "warning", unreachable: "bad", refused: "bad" };
const SKEW_SECONDS_NOTED = 60;

export async function devicesView() {
  const status = await owner.syncStatus();
  const connected = status.spaces.filter((space) => space.id);
  return page(
    "Devices",
    "Relays carry your memory between these devices, and cannot read it.",
    connected.length > 0 && slowButton("Sync now", "restore", sync),
    connected.length > 0
      ? await Promise.all(connected.map(spaceSection))
      : empty("devices", "Only on this device", "Run `hmsync connect` to bring it to others."),
  );
}

async function spaceSection(space) {
  const named = { space: space.name };
  const [devices, members] = await Promise.all([owner.devices(named), owner.members(named)]);
  const log = button("Log", () => visit("log", { subject: named }), { name: `log ${space.name}` });
  return h(
    "section",
    h("h2", space.name, space.role && badge(space.role), space.name !== "personal" && log),
    warnings(space).map((warning) => h("p.callout", withCode(warning))),
    h(
      "ul.card.lines",
      space.relays.map(relayLine),
      members.length > 1 && members.map(memberLine),
      devices.map((device) => deviceLine(device, space)),
    ),
  );
}

function warnings({ read_only, pending, gaps, held, unreadable, restorable, warnings: others }) {
  const entries = (count) => plural(count, "entry", "entries");
  return [
    read_only,
    pending > 0 && `Not on any relay yet: ${plural(pending, "change")}.`,
    gaps > 0 && `Missing from every relay: ${entries(gaps)}.`,
    held > 0 && `Held for review: ${entries(held)}. See \`hmsync device held list\`.`,
    unreadable > 0 && `Waiting for a key or an upgrade: ${plural(unreadable, "change")}.`,
    restorable > 0 && `Purged by others, with your work in them: ${number(restorable)}.`,
    ...others,
  ].filter(Boolean);
}

function relayLine(relay) {
  const skew = Math.abs(relay.clock_skew_seconds ?? 0);
  const facts = [
    relay.last_contact ? `Relay, reached ${ago(relay.last_contact)}` : "Relay, never reached",
    relay.to_send > 0 && `${number(relay.to_send)} to send`,
    relay.to_receive > 0 && `${number(relay.to_receive)} to receive`,
    relay.set_aside > 0 && `${number(relay.set_aside)} set aside`,
    skew >= SKEW_SECONDS_NOTED && `clocks differ by ${number(skew)} s`,
  ];
  const health = HEALTH[relay.state] ?? "outline";
  return h(
    "li",
    icon("relay"),
    h(
      "div.label",
      relay.url,
      h("small", facts.filter(Boolean).join(" · ")),
      relay.problem && h("small.problem", withCode(relay.problem)),
      relay.notice && h("small", `Its operator says (unverified): ${relay.notice}`),
    ),
    h(`span.badge.${health}`, relay.state),
  );
}

function memberLine({ name, role, devices, you }) {
  const label = h("div.label", name, h("small", plural(devices, "device")));
  return h("li", icon("users"), label, you && badge("you"), badge(role));
}

function deviceLine(device, space) {
  const facts = [space.members > 1 && device.member, shortId(device.id)].filter(Boolean);
  return h(
    "li",
    icon("devices"),
    h("div.label", device.name || "Unnamed device", h("small", facts.join(" · "))),
    device.this && badge("this device"),
  );
}

async function sync() {
  const { ok, sent, received } = await owner.sync();
  const moved = `Sent ${number(sent)} and received ${number(received)}.`;
  notify(ok ? `In sync. ${moved}` : "A space has no relay in sync.", { failed: !ok });
  dataChanged();
}

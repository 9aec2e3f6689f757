import { h, refill } from "../dom.js";
import { plural } from "../format.js";
import { icon } from "../icons.js";
import { button, page, showMore } from "../parts.js";
import { owner } from "../session.js";
import { visit } from "../state.js";

const PAGE_USERS = 100;

const label = "Find a name";
const oninput = () => show(PAGE_USERS);
const input = h("input.field", {
  type: "search",
  placeholder: label,
  "aria-label": label,
  oninput,
});
const summary = h("span");
const list = h("div");
const view = page("End users", summary, input, list);

let users = [];
let wanted = PAGE_USERS;

export async function usersView() {
  users = await owner.users();
  refill(summary, `Applications keep memories for ${plural(users.length, "person", "people")}.`);
  show(wanted);
  return view;
}

function show(count) {
  wanted = count;
  const part = input.value.toLowerCase();
  const matching = users.filter((user) => user.name.toLowerCase().includes(part));
  refill(
    list,
    h("ul.card.lines", matching.slice(0, wanted).map(line)),
    matching.length > wanted && showMore(() => show(2 * wanted)),
  );
}

function line({ name, namespace, memories }) {
  const facts = [namespace, plural(memories, "memory", "memories")].filter(Boolean).join(" · ");
  const open = () => visit("memories", { user: { name, namespace } });
  return h("li", icon("users"), h("div.label", name, h("small", facts)), button("Open", open));
}

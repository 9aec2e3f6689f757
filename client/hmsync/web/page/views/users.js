import { fill, h } from "../dom.js";
import { plural } from "../format.js";
import { icon } from "../icons.js";
import { button, page } from "../parts.js";
import { owner } from "../session.js";
import { go } from "../state.js";

const USERS_SHOWN = 100;

export async function usersView() {
  const users = await owner.users();
  const list = h("ul.card.lines");
  const show = (part) => {
    const matching = users.filter((user) => user.name.toLowerCase().includes(part.toLowerCase()));
    fill(list, matching.slice(0, USERS_SHOWN).map(line));
  };
  const oninput = (event) => show(event.target.value);
  show("");
  return page(
    "End users",
    `Applications keep memories here for ${plural(users.length, "person", "people")}.`,
    h("input.field", {
      type: "search",
      placeholder: "Find a name",
      "aria-label": "Find a name",
      oninput,
    }),
    list,
  );
}

function line({ name, namespace, memories }) {
  const facts = [namespace, plural(memories, "memory", "memories")].filter(Boolean).join(" · ");
  const open = () =>
    go({ user: { name, namespace }, view: "memories", query: "", filters: {}, id: null });
  return h("li", icon("users"), h("div.label", name, h("small", facts)), button("Open", open));
}

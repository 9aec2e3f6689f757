// A memory's parent, and the memories under it. Each level is fetched when it is opened.

import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { icon } from "../icons.js";
import { memoryLink } from "../parts.js";
import { api, browse } from "../state.js";

const CHILDREN_SHOWN = 100;

export async function tree(memory) {
  const [parent, own] = await Promise.all([
    memory.parent && api().get(memory.parent),
    api().tree(memory.id),
  ]);
  if (!parent && own.child_count === 0) return null;
  const here = h("li", h("div.node", h("strong", { dir: "auto" }, memory.title)), branches(own));
  if (!parent) return h("ul.tree", here);
  return h("ul.tree", h("li", h("div.node", memoryLink(parent.id, parent.title)), h("ul", here)));
}

function branches({ memory, children }) {
  const listAll = () => browse({ parent: memory.id });
  return h(
    "ul",
    children.slice(0, CHILDREN_SHOWN).map(branch),
    children.length > CHILDREN_SHOWN &&
      h("li", h("button.link", { onclick: listAll }, `All ${number(children.length)}`)),
  );
}

function branch({ memory, child_count }) {
  const below = h("div");
  async function toggle({ currentTarget }) {
    const opening = currentTarget.ariaExpanded === "false";
    currentTarget.ariaExpanded = String(opening);
    fill(below, opening && branches(await api().tree(memory.id)));
  }
  const attributes = {
    onclick: toggle,
    "aria-expanded": "false",
    "aria-label": `Under ${memory.title}`,
  };
  const opener =
    child_count > 0 && h("button.opener", attributes, number(child_count), icon("more"));
  return h("li", h("div.node", memoryLink(memory.id, memory.title), opener), below);
}

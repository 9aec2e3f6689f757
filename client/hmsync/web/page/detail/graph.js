// The entity graph around a memory: what it names, and the other memories that name the same.

import { h, svg } from "../dom.js";
import { clip, plural } from "../format.js";
import { api, browse, go } from "../state.js";

const ENTITIES_SHOWN = 5;
const NEIGHBOURS_SHOWN = 6;
const ROW_PIXELS = 30;
// Where the edges end, in hundredths of the width. detail.css places the columns to match.
const X = { memory: 2, tieLeft: 11, tieRight: 35, neighbour: 44 };

export async function graph(memory) {
  const [entities, related] = await Promise.all([
    api().entities(memory.id),
    api().related(memory.id, { limit: NEIGHBOURS_SHOWN }),
  ]);
  const { ties, neighbours } = arrange(
    entities,
    related.map((hit) => hit.memory),
  );
  if (ties.length === 0) return null;
  const height = Math.max(ties.length, neighbours.length) * ROW_PIXELS;
  return h(
    "div.graph",
    { "--height": `${height}px` },
    svg(
      "svg",
      { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" },
      edges(ties, neighbours, height),
    ),
    h("span.hub"),
    h("div.entities", ties.map(tieNode)),
    h("div.neighbours", neighbours.map(neighbourNode)),
  );
}

/** A tie is an entity or, for neighbours that are linked or merely alike, null. */
function arrange(entities, memories) {
  const names = (memory, entity) => memory.text.toLowerCase().includes(entity.name.toLowerCase());
  const shares = (entity) => memories.filter((memory) => names(memory, entity)).length;
  const ties = entities.toSorted((a, b) => shares(b) - shares(a)).slice(0, ENTITIES_SHOWN);
  const neighbours = memories.map((memory) => {
    const through = ties.flatMap((entity, index) => (names(memory, entity) ? [index] : []));
    return { memory, through: through.length ? through : [ties.length] };
  });
  if (neighbours.some(({ through }) => through[0] === ties.length)) ties.push(null);
  // In the order of their ties, so that few edges cross.
  return { ties, neighbours: neighbours.sort((a, b) => a.through.at(-1) - b.through.at(-1)) };
}

function edges(ties, neighbours, height) {
  const y = (index, column) => ((index + 0.5) * height) / column.length;
  const toTie = (tie, index) => edge(tie, [X.memory, height / 2], [X.tieLeft, y(index, ties)]);
  const toNeighbour = ({ through }, row) =>
    through.map((index) =>
      edge(ties[index], [X.tieRight, y(index, ties)], [X.neighbour, y(row, neighbours)]),
    );
  return [ties.map(toTie), neighbours.map(toNeighbour)];
}

function edge(entity, [x1, y1], [x2, y2]) {
  const middle = (x1 + x2) / 2;
  const d = `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}`;
  return svg(entity ? "path" : "path.loose", { d });
}

function tieNode(entity) {
  if (!entity) return h("span.entity.loose", "related");
  const title = `${entity.name}: in ${plural(entity.memories, "memory", "memories")}`;
  return h("button.entity", { onclick: () => browse({ entity: entity.name }), title }, entity.name);
}

function neighbourNode({ memory: { id, title, text } }) {
  return h("button.neighbour", { onclick: () => go({ id }), title: clip(text, 300) }, title);
}

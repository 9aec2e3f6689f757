import { notify } from "./notice.js";
import { api, dataChanged } from "./state.js";

export async function togglePin({ id, pinned, version }) {
  await api().edit(id, { pinned: !pinned, version });
  notify(pinned ? "Unpinned." : "Pinned. It will not fade.");
  dataChanged();
}

export async function forget(memory) {
  const client = api();
  await client.forget(memory.id, { version: memory.version });
  notify("Forgotten.", { undo: () => restore(memory, client) });
  dataChanged();
}

export async function restore(memory, client = api()) {
  await client.restore(memory.id);
  notify("Restored.");
  dataChanged();
}

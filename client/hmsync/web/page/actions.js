import { notify } from "./notice.js";
import { api, dataChanged } from "./state.js";

export async function togglePin(memory) {
  await api().edit(memory.id, { pinned: !memory.pinned });
  notify(memory.pinned ? "Unpinned." : "Pinned. It will not fade.");
  dataChanged();
}

export async function forget(memory) {
  const client = api();
  await client.forget(memory.id);
  notify("Forgotten.", { undo: () => restore(memory, client) });
  dataChanged();
}

export async function restore(memory, client = api()) {
  await client.restore(memory.id);
  notify("Restored.");
  dataChanged();
}

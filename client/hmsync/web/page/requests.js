// Ways of asking the API that several views share.

export const ROWS_AT_ONCE = 1000; // the most that the API gives

/** The first `count` of a list that takes `limit` and `offset`, each once. */
export async function firstOf(list, count) {
  const found = new Map();
  for (let offset = 0; found.size < count;) {
    const limit = Math.min(ROWS_AT_ONCE, count - found.size);
    const part = await list({ limit, offset });
    for (const item of part) found.set(item.id, item);
    if (part.length < limit) break;
    offset += limit;
  }
  return [...found.values()];
}

/** Null for what has been purged, or has not arrived yet. */
export function unlessGone(request) {
  return request.catch((error) => (error.code === "not_found" ? null : Promise.reject(error)));
}

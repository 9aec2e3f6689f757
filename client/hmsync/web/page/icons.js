import { svg } from "./dom.js";

const PATHS = {
  add: "M12 5v14M5 12h14",
  branch: "M7 3v12a3 3 0 1 0 .01 0M17 9a3 3 0 1 0-.01 0c0 5-10 2-10 6",
  close: "M6 6l12 12M18 6L6 18",
  devices: "M3 16V6h15v2M2 19h10M15 11h6v9h-6z",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  filters: "M4 6h16M7 12h10M10 18h4",
  forget: "M5 7h14M10 7V4h4v3M7 7l1 13h8l1-13",
  keys: "M3 7h18v11H3zM7 11h.01M12 11h.01M17 11h.01M8 15h8",
  memories: "M12 4l9 4.5-9 4.5-9-4.5zM3 12.5l9 4.5 9-4.5M3 16.5l9 4.5 9-4.5",
  more: "M9 6l6 6-6 6",
  pin: "M9 4h6l-1 6 3 4H7l3-4zM12 14v7",
  relay: "M4 5h16v6H4zM4 13h16v6H4zM8 8h.01M8 16h.01",
  restore: "M4 5v5h5M4.5 10a8 8 0 1 1 0 5",
  review: "M12 4v16M8 20h8M5 7h14M5 7l-3 7h6zM19 7l-3 7h6z",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5",
  sessions: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7v5l3 2",
  shown: "M2 12c5-9 15-9 20 0-5 9-15 9-20 0zM12 9a3 3 0 1 0 .01 0",
  sleep: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
  theme: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 3v18M12 8h8M12 12h9M12 16h8",
  users: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4 21a8 6 0 0 1 16 0",
};

export function icon(name) {
  const attributes = { viewBox: "0 0 24 24", "aria-hidden": "true" };
  return svg("svg.icon", attributes, svg("path", { d: PATHS[name] }));
}

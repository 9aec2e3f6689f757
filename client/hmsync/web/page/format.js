export const LAYERS = [
  "Sensory",
  "Working",
  "Episodic",
  "Semantic",
  "Archive",
  "Procedural",
  "Meta",
];

const SECONDS_IN = { year: 31_557_600, month: 2_629_800, day: 86_400, hour: 3_600, minute: 60 };

const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

// The first date that a page formats takes tens of milliseconds, so the first results show none.
export const day = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium" });
export const moment = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const clock = (time) => new Date(time).toLocaleString(undefined, { timeStyle: "short" });
export const dayName = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "full" });
export const number = (value) => value.toLocaleString();
export const percent = (fraction) => `${Math.round(fraction * 100)}%`;
export const shortId = (id) => id.slice(0, 8);
export const plural = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

export function ago(time) {
  const seconds = (new Date(time) - Date.now()) / 1000;
  const fits = Object.entries(SECONDS_IN).find(([, length]) => Math.abs(seconds) >= length);
  return fits ? relative.format(Math.trunc(seconds / fits[1]), fits[0]) : "just now";
}

export function clip(text, length) {
  const characters = [...text.slice(0, 2 * length + 1)];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : text;
}

/** Whether the title was given, rather than taken from the start of the text. */
export function hasOwnTitle({ title, text }) {
  const opening = text.slice(0, 2000).trim().replace(/\s+/g, " ");
  return !opening.startsWith(title.replace(/…$/, ""));
}

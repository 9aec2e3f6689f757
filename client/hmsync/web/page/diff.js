// A text, whole, with the words marked that another version of it lacks.

import { h } from "./dom.js";

// Scripts without spaces are compared by character.
const TOKEN =
  /\s+|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{sc=Latin}\p{N}\p{M}_]+|\p{L}+|./gsu;
const CELLS_MAX = 4_000_000; // past this, all between the first and last difference is marked

/** What `text` adds to `before` is an insertion, and what `after` lacks of it a deletion. */
export function diffed(text, { before, after }) {
  return marked(text, [
    ["del", after],
    ["ins", before],
  ]);
}

/** Marks what any of the `rivals` lacks. */
export function contrasted(text, rivals) {
  return marked(
    text,
    rivals.map((rival) => ["mark", rival]),
  );
}

function marked(text, others) {
  const tokens = split(text);
  const comparisons = others
    .filter(([, other]) => other !== undefined)
    .map(([tag, other]) => [tag, shared(tokens, split(other))]);
  const tags = tokens.map((_, index) => comparisons.find(([, common]) => !common[index])?.[0]);
  const runs = [];
  tokens.forEach((token, index) => {
    const joinsMarks = !token.trim() && tags[index - 1] === tags[index + 1];
    const tag = (joinsMarks && tags[index - 1]) || tags[index];
    if (runs.length > 0 && runs.at(-1).tag === tag) runs.at(-1).text += token;
    else runs.push({ tag, text: token });
  });
  const paragraph = h("p.text", { dir: "auto" });
  for (const run of runs) paragraph.append(run.tag ? h(run.tag, run.text) : run.text);
  return paragraph;
}

const split = (text) => text.match(TOKEN) ?? [];

/** For each of `ours`, whether it is in the longest subsequence that `theirs` has too. */
function shared(ours, theirs) {
  const shorter = Math.min(ours.length, theirs.length);
  let [start, end] = [0, 0];
  while (start < shorter && ours[start] === theirs[start]) start++;
  while (start + end < shorter && ours.at(-1 - end) === theirs.at(-1 - end)) end++;
  const common = ours.map((_, index) => index < start || index >= ours.length - end);
  const [a, b] = [ours, theirs].map((tokens) => tokens.slice(start, tokens.length - end));
  if (a.length * b.length > CELLS_MAX) return common;

  const longest = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      longest[i][j] =
        a[i] === b[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  for (let i = 0, j = 0; i < a.length && j < b.length;) {
    if (a[i] === b[j]) [common[start + i], i, j] = [true, i + 1, j + 1];
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return common;
}

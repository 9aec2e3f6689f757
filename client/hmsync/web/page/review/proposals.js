// Changes that people and their agents have proposed to a company space.

import { diffed } from "../diff.js";
import { h } from "../dom.js";
import { shortId } from "../format.js";
import { kindBadge, memoryLink, timeAgo, whereabouts } from "../parts.js";
import { place } from "../state.js";

const TITLES = {
  add: "Add this for the team?",
  replace: "Replace this for the team?",
  edit: "Change this for the team?",
  invalidate: "End this for the team?",
  forget: "Forget this for the team?",
};

export async function proposals(client, limit) {
  const pending = place.user ? [] : await client.proposals();
  return pending.slice(0, limit).map((proposal) => question(client, proposal));
}

function question(client, proposal) {
  const { id, action, kind, target, may_accept } = proposal;
  // A signed decision has no undo, so no single key makes one.
  const accept = async () => {
    await client.acceptProposal(id, { target_version: target?.version });
  };
  const reject = async () => {
    await client.rejectProposal(id);
  };
  const choices = [
    { label: "Reject", done: "Rejected.", act: reject },
    { label: "Accept", done: "Accepted.", look: "primary", act: accept },
  ];
  const rivals = [target, ...proposal.contradicts].map((memory) => memory?.version);
  return {
    key: `proposal ${id}`,
    version: [may_accept, ...rivals].join(),
    title: TITLES[action],
    about: () => [kind && kindBadge(kind), whereabouts(proposal)],
    body: () => h("div.versions", sides(proposal)),
    hint: may_accept ? "The team sees your answer, and it is final." : "Someone else must decide.",
    choices: may_accept ? choices : [],
  };
}

function sides({ text, author, source, at, quote, details, target, contradicts, similar }) {
  const existing = (title, memory, after) =>
    h(
      "div.version",
      h("h3", `${title} `, memoryLink(memory.id, shortId(memory.id)), ` · ${memory.author}`),
      diffed(memory.text, { after }),
    );
  return [
    target && existing("Now", target, text),
    h(
      "div.version",
      h("h3", `Proposed by ${author}`, source && ` (${source})`, " · ", timeAgo(at)),
      diffed(text, { before: target?.text }),
      quote && h("small", { dir: "auto" }, `Said: “${quote}”`),
      Object.entries(details).map(([name, value]) =>
        h("small", `${name}: ${JSON.stringify(value)}`),
      ),
    ),
    contradicts.map((memory) => existing("Contradicts", memory)),
    similar.map((memory) => existing("Similar to", memory)),
  ];
}

import { Client, type Hit } from "../../client/hmsync/web/javascript/hmsync.js";

const memory = new Client("http://127.0.0.1:7433", "token").forUser("ann");

const added = await memory.add("Likes tea", { kind: "preference", at: new Date() });
const hits: Hit[] = await memory.search("drinks", { tags: ["food"], limit: 3 });
const reasons: Record<string, number> = hits[0].why;
const project: string | null = added.project;

// @ts-expect-error: no such option
await memory.add("Likes tea", { colour: "green" });
// @ts-expect-error: no such mode
await memory.sleep({ mode: "nap" });
// @ts-expect-error: may be null
added.project.length;

// Run by test_clients.py, against a real server.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";

import { Client, HmsyncError } from "../../client/hmsync/web/javascript/hmsync.js";

const { url, token } = JSON.parse(process.env.SERVER);
const owner = new Client(url, token);
const texts = (memories) => memories.map((memory) => memory.text);

test("every operation has a method, and every method a type", async () => {
  const { paths } = await (await fetch(`${url}/openapi.json`)).json();
  const camel = ({ operationId }) => operationId.replace(/_(.)/g, (_, next) => next.toUpperCase());
  const names = Object.values(paths).flatMap(Object.values).map(camel);
  assert.deepEqual(Object.keys(owner).sort(), names.sort());
  const types = new URL("../../client/hmsync/web/javascript/hmsync.d.ts", import.meta.url);
  for (const name of names)
    assert.match(readFileSync(types, "utf8"), new RegExp(`^  ${name}\\(`, "m"));
});

test("a memory lives its life", async () => {
  const at = new Date("2026-03-01T09:00:00Z");
  const { id } = await owner.add("缓存 uses Redis", { tags: ["a b", "c&d"], at, project: "shop" });
  assert.deepEqual(texts(await owner.list({ tags: ["a b", "c&d"], since: at })), [
    "缓存 uses Redis",
  ]);
  assert.equal(
    (await owner.edit(id, { text: "The cache uses Valkey", project: null })).project,
    null,
  );
  assert.equal((await owner.history(id)).length, 2);
  assert.equal((await owner.search("valkey", { limit: 1 }))[0].memory.id, id);
  assert.match(await owner.context("Does the cache use Valkey?"), /Valkey/);
  assert.equal((await owner.forget(id)).status, "forgotten");
  assert.equal((await owner.restore(id)).status, "active");
  await owner.forget(id, { purge: true });
  await assert.rejects(owner.get(id), { status: 404, code: "not_found", field: "id" });
});

test("a user is confined, exported, erased and imported", async () => {
  const shop = { namespace: "shop" };
  const user = owner.forUser("Zoë & co", shop);
  await user.addMany([{ text: "Likes tea" }, { text: "Cycles to work" }]);
  assert.deepEqual(await owner.search("tea"), []);
  await assert.rejects(user.users(), { status: 400, field: "user" });
  await assert.rejects(user.purgeUser("bob"), { status: 400, field: "user" });

  const exported = await owner.exportUser("Zoë & co", shop);
  assert.deepEqual(await owner.purgeUser("Zoë & co", shop), { memories: 2 });
  assert.deepEqual(await owner.users(), []);
  assert.equal((await user.import(exported)).added, 0);
  assert.equal((await user.import(exported, { include_purged: true })).added, 2);
  assert.deepEqual(texts(await user.list()).sort(), ["Cycles to work", "Likes tea"]);
});

test("a missing name never means the owner", () => {
  for (const name of [undefined, null, ""]) assert.throws(() => owner.forUser(name), TypeError);
});

test("failures say what is wrong", async () => {
  await assert.rejects(owner.add("x", { importance: 2 }), { status: 400, field: "importance" });
  await assert.rejects(new Client(url, "wrong").stats(), HmsyncError);
});

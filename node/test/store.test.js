import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Store } from "wardian";
import { temporaryDirectory } from "./support.js";

/** It notices a conflict by a version number, as an optimistic database does. */
function backendInMemory() {
  const claimed = new Set();
  let [committed, version] = [new Map(), 0];
  return {
    claim: (name) => (claimed.has(name) ? null : claimed.add(name) && (() => claimed.delete(name))),
    begin() {
      const [entries, began] = [new Map(committed), version];
      return {
        get: async (key) => entries.get(key),
        set: (key, value) => (value ? entries.set(key, value) : entries.delete(key)),
        keys: (prefix) => [...entries.keys()].filter((key) => key.startsWith(prefix)).sort(),
        commit() {
          if (began !== version) return false;
          [committed, version] = [entries, version + 1];
          return true;
        },
        rollback() {},
      };
    },
  };
}

const stores = {
  SQLite: (t) => new Store(join(temporaryDirectory(t), "db")),
  "your own": () => Store.on(backendInMemory()),
};
for (const [kind, open] of Object.entries(stores)) {
  test(`in ${kind} store, conversations take turns, stay apart and share their tenant's budget`, async (t) => {
    const store = open(t);
    const options = { tools: { pay: () => true }, allow: [{ tool: "pay", maxCalls: 2 }] };
    const visit = async (tenant, conversation) => {
      const box = await store.conversation(tenant, conversation, options);
      const { stdout } = await box.run("echo >> f; tool pay &> /dev/null; echo $? $(wc -l < f)");
      await box.close();
      return stdout.trim();
    };
    assert.deepEqual((await Promise.all([1, 2, 3].map(() => visit("a", "b:c")))).sort(), ["0 1", "0 2", "126 3"]);
    assert.deepEqual([await visit("a", "d"), await visit("a:b", "c")], ["126 1", "0 1"]);
  });
}

test("a PostgreSQL address that is not one is an error", async () => {
  await assert.rejects(Store.postgres("no such=setting"), { name: "FileError", message: /PostgreSQL/ });
});

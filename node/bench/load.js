// How late the event loop is beside busy runs, and what dropped sandboxes leave behind. Fails past either bound.

import { setImmediate } from "node:timers/promises";
import { Sandbox } from "wardian";

const MOST_LATE_MS = 50;
const MOST_GROWTH = 1.25;

async function lateness() {
  await new Sandbox().run("true");
  let [latest, last] = [0, performance.now()];
  const timer = setInterval(() => {
    latest = Math.max(latest, performance.now() - last - 10);
    last = performance.now();
  }, 10);
  await Promise.all(Array.from({ length: 200 }, () => new Sandbox().run("while :; do :; done", { timeout: 5000 })));
  clearInterval(timer);
  return latest;
}

/** The most memory in use during each fifth of the sandboxes. None is closed. */
async function peaks() {
  const peaks = [0, 0, 0, 0, 0];
  for (let made = 0; made < 100_000; made++) {
    await new Sandbox().run("echo hi");
    if (made % 100 > 0) continue;
    await setImmediate();
    const fifth = Math.floor(made / 20_000);
    peaks[fifth] = Math.max(peaks[fifth], process.memoryUsage.rss() / 2 ** 20);
  }
  return peaks;
}

const late = await lateness();
console.log(`beside 200 busy runs, a 10 ms timer was at most ${late.toFixed(1)} ms late`);
const memory = await peaks();
console.log(`over 100,000 sandboxes, memory peaked at ${memory.map(Math.round).join(", ")} MiB`);
process.exitCode = Number(late > MOST_LATE_MS || memory[4] > memory[1] * MOST_GROWTH);

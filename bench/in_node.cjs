// Times one engine for engines.py: a JSON job on standard input, { seconds, stdout } on standard output.
const fs = require("node:fs");
const path = require("node:path");

function inputFiles(inputs) {
  const names = inputs ? fs.readdirSync(inputs, { recursive: true }) : [];
  const files = names.filter((name) => fs.statSync(path.join(inputs, name)).isFile());
  return Object.fromEntries(
    files.map((name) => [`/workspace/${name}`, fs.readFileSync(path.join(inputs, name), "utf8")]),
  );
}

function justBash({ lang, script }, files) {
  const { Bash } = require("just-bash");
  if (lang === "js") files["/workspace/main.js"] = script;
  const counters = ["CommandCount", "LoopIterations", "AwkIterations", "SedIterations", "JqIterations"];
  const executionLimits = Object.fromEntries(counters.map((name) => [`max${name}`, 1e8]));
  const options = {
    files,
    cwd: "/workspace",
    javascript: lang === "js",
    python: script.includes("python3"),
    executionLimits,
  };
  return async () => {
    const bash = new Bash(options);
    return () => bash.exec(lang === "js" ? "js-exec main.js" : script);
  };
}

function wardian({ lang, script, tools }, files) {
  const { Sandbox } = require("wardian");
  return async () => {
    const box = new Sandbox(tools ? { tools: { add: ({ a, b }) => a + b }, allow: ["add"] } : {});
    for (const [name, text] of Object.entries(files)) await box.writeFile(name, text);
    return () => box.run(script, { lang });
  };
}

async function main() {
  const job = JSON.parse(fs.readFileSync(0, "utf8"));
  const create = { "just-bash": justBash, "wardian-node": wardian }[process.argv[2]](job, inputFiles(job.inputs));
  let [run, stdout] = [await create(), ""];
  const seconds = [];
  for (let repeat = 0; repeat < job.repeats; repeat++) {
    // Variables left by the last repeat must not count.
    if (job.inputs) run = await create();
    const start = performance.now();
    if (job.fresh) run = await create();
    ({ stdout } = await run());
    seconds.push((performance.now() - start) / 1e3);
  }
  process.stdout.write(JSON.stringify({ seconds, stdout }), () => process.exit(0));
}

main();

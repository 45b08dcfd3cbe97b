// `node:test`. Tests run one after another, and are reported as TAP.

const { mock, restorers } = require('internal/mock');
const { addImmediate } = native('schedule');

const counts = { tests: 0, suites: 0, pass: 0, fail: 0, cancelled: 0, skipped: 0, todo: 0 };

/** Calls a body that may give a promise or take a callback. */
const settle = (body, context) =>
  body.length < 2
    ? body(context)
    : new Promise((resolve, reject) => body(context, (error) => (error ? reject(error) : resolve())));

class Test {
  hooks = { before: [], after: [], beforeEach: [], afterEach: [] };
  childCount = 0;
  failedChildren = 0;

  constructor(parent, args, isSuite) {
    this.parent = parent;
    this.isSuite = isSuite;
    this.body = args.find((arg) => typeof arg === 'function') ?? (() => {});
    this.name = args.find((arg) => typeof arg === 'string') ?? (this.body.name || '<anonymous>');
    this.options = Object.assign({}, ...args.filter((arg) => typeof arg === 'object'));
    this.margin = parent?.parent ? `${parent.margin}    ` : '';
    /** Children queue behind this, which is opened when the test starts. */
    this.gate = Promise.withResolvers();
    this.queue = this.gate.promise;
  }

  add(args, isSuite) {
    const child = new Test(this, args, isSuite);
    if (isSuite && !child.options.skip) {
      const outer = current;
      current = child;
      child.declared = Promise.try(child.body, child.context());
      child.declared.catch(() => {});
      current = outer;
    }
    const number = ++this.childCount;
    return (this.queue = this.queue.then(() => child.run(number)));
  }

  context() {
    const mark = (name) => (reason) => void (this.options[name] = reason ?? true);
    const hooks = Object.keys(this.hooks).map((name) => [name, (hook) => void this.hooks[name].push(hook)]);
    const diagnostic = (message) => console.log(`${this.margin}# ${message}`);
    const rest = {
      name: this.name,
      assert: require('assert'),
      mock,
      diagnostic,
      skip: mark('skip'),
      todo: mark('todo'),
    };
    return { ...Object.fromEntries(hooks), ...rest, test: (...args) => this.add(args, false) };
  }

  inherited(name) {
    return this.parent ? [...this.parent.inherited(name), ...this.parent.hooks[name]] : [];
  }

  async runHooks(hooks) {
    for (const hook of hooks) await settle(hook, this.context());
  }

  async perform() {
    await this.runHooks(this.isSuite ? this.hooks.before : this.inherited('beforeEach'));
    this.gate.resolve();
    try {
      await (this.isSuite ? this.declared : settle(this.body, this.context()));
      for (let queue; queue !== this.queue;) await (queue = this.queue);
    } finally {
      await this.runHooks([...this.hooks.after, ...(this.isSuite ? [] : this.inherited('afterEach').reverse())]);
    }
    if (this.failedChildren > 0)
      throw new Error(`${this.failedChildren} subtest${this.failedChildren > 1 ? 's' : ''} failed`);
  }

  async run(number) {
    const { margin, name, options } = this;
    console.log(`${margin}# Subtest: ${name}`);
    const [mocksBefore, failure] = [
      restorers.length,
      options.skip ? undefined : await this.perform().catch((error) => ({ error })),
    ];
    restorers
      .splice(mocksBefore)
      .reverse()
      .forEach((restore) => restore());
    if (this.childCount > 0) console.log(`${margin}    1..${this.childCount}`);
    console.log(
      `${margin}${failure ? 'not ok' : 'ok'} ${number} - ${name}${options.skip ? ' # SKIP' : options.todo ? ' # TODO' : ''}`,
    );
    if (failure) console.log(`---\n${failure.error?.stack ?? failure.error}\n...`.replace(/^/gm, `${margin}  `));
    counts[this.isSuite ? 'suites' : 'tests']++;
    if (!this.isSuite) counts[options.skip ? 'skipped' : options.todo ? 'todo' : failure ? 'fail' : 'pass']++;
    if (failure && !options.todo) this.parent.failedChildren++;
  }
}

const root = new Test(undefined, [], true);
let current = root;
let [hasStarted, hasEnded] = [false, false];

function start() {
  hasStarted = true;
  console.log('TAP version 13');
  const process = require('process');
  addImmediate(() => root.runHooks(root.hooks.before).then(root.gate.resolve));
  process.once('beforeExit', () =>
    root.queue.then(() => root.runHooks(root.hooks.after)).then(() => (hasEnded = true)),
  );
  process.on('exit', () => {
    counts.cancelled = Number(!hasEnded);
    console.log([`1..${root.childCount}`, ...Object.entries(counts).map((pair) => `# ${pair.join(' ')}`)].join('\n'));
    if (root.failedChildren > 0 || !hasEnded) process.exitCode = 1;
  });
}

function declarer(isSuite) {
  function declare(...args) {
    if (!hasStarted) start();
    return current.add(args, isSuite);
  }
  return Object.assign(declare, {
    only: declare,
    skip: (...args) => declare(...args, { skip: true }),
    todo: (...args) => declare(...args, { todo: true }),
  });
}

const [test, describe] = [declarer(false), declarer(true)];
for (const name in root.hooks) test[name] = (hook) => void current.hooks[name].push(hook);

const TEST_FILE = /(^|\/)(test\/.*|test|test-[^/]*|[^/]*[._-]test)\.[cm]?js$/;

/** `node --test`. @param {string[]} paths files, and directories to search */
async function runFiles(paths) {
  const [fs, { resolve }] = [require('fs'), require('path')];
  const search = (root) =>
    fs
      .readdirSync(root, { recursive: true })
      .map((name) => `${root}/${name}`)
      .filter((file) => TEST_FILE.test(file) && !file.includes('/node_modules/'));
  const files = (paths.length > 0 ? paths : ['.']).flatMap((path) =>
    fs.statSync(path).isDirectory() ? search(path).sort() : path,
  );
  start();
  for (const file of files)
    await native('engine').runScript(`import(${JSON.stringify(resolve(file))})`, resolve('[test]'));
}

module.exports = Object.assign(test, { runFiles, test, it: test, describe, suite: describe, mock });

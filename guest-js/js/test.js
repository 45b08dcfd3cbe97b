// `node:test`. Tests run one after another.

const { mock, restorers } = require('internal/mock');
const { addImmediate } = native('schedule');

const { options: flags } = native('engine').mainScript();

const flag = (name) => flags.filter(([given]) => given === `--test-${name}`).map(([, value]) => value);
const toPattern = (text) => new RegExp(...(/^\/(.*)\/([a-z]*)$/.exec(text)?.slice(1) ?? [text]));
const [wanted, unwanted] = ['name-pattern', 'skip-pattern'].map((name) => flag(name).map(toPattern));

/** Tells the reporters of an event. */
let report;

const counts = { tests: 0, suites: 0, pass: 0, fail: 0, cancelled: 0, skipped: 0, todo: 0 };

/** Calls a body that may give a promise or take a callback. */
const settle = (body, context) =>
  body.length < 2
    ? body(context)
    : new Promise((resolve, reject) => body(context, (error) => (error ? reject(error) : resolve())));

class Test {
  hooks = { before: [], after: [], beforeEach: [], afterEach: [] };
  children = [];
  duration = 0;
  assertions = 0;
  failedChildren = 0;

  constructor(parent, args, isSuite) {
    this.parent = parent;
    this.isSuite = isSuite;
    this.body = args.find((arg) => typeof arg === 'function') ?? (() => {});
    this.name = args.find((arg) => typeof arg === 'string') ?? (this.body.name || '<anonymous>');
    this.options = Object.assign({}, ...args.filter((arg) => typeof arg === 'object'));
    this.depth = parent ? parent.depth + 1 : -1;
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
    child.number = this.children.push(child);
    return (this.queue = this.queue.then(() => child.run()));
  }

  context() {
    const mark = (name) => (reason) => void (this.options[name] = reason ?? true);
    const hooks = Object.keys(this.hooks).map((name) => [name, (hook) => void this.hooks[name].push(hook)]);
    const diagnostic = (message) => report('diagnostic', this, message);
    const rest = {
      name: this.name,
      assert: this.countingAssert(),
      plan: (count) => void (this.options.plan = count),
      mock,
      diagnostic,
      skip: mark('skip'),
      todo: mark('todo'),
    };
    return { ...Object.fromEntries(hooks), ...rest, test: (...args) => this.add(args, false) };
  }

  countingAssert() {
    const counted =
      (check) =>
      (...args) => (this.assertions++, check(...args));
    return new Proxy(require('assert'), {
      get: (all, name) => (typeof all[name] === 'function' ? counted(all[name]) : all[name]),
    });
  }

  /** It and the suites and tests that it is in, outermost first. */
  get lineage() {
    return this.parent ? [...this.parent.lineage, this] : [];
  }

  /** Whether `holds` for it, for what it is in, or for something in it. */
  isNear(holds) {
    const isBelow = (test) => test.children.some((child) => holds(child) || isBelow(child));
    return this.lineage.some(holds) || isBelow(this);
  }

  /** Why the command line leaves it out, if it does. */
  exclusion() {
    const fits = (patterns) => (test) =>
      patterns.some((it) => it.test(test.name) || it.test(test.lineage.map(({ name }) => name).join(' ')));
    if (flag('only').length > 0 && !this.isNear((test) => test.options.only)) return "'only' option not set";
    if (wanted.length > 0 && !this.isNear(fits(wanted))) return 'test name does not match pattern';
    return fits(unwanted)(this) && 'test name matches a skip pattern';
  }

  withinTimeout(work) {
    const limit = this.options.timeout ?? Number(flag('timeout').at(-1) ?? Infinity);
    if (limit === Infinity) return work;
    const { setTimeout, clearTimeout } = require('timers');
    const { promise: late, reject } = Promise.withResolvers();
    const timer = setTimeout(() => reject(new Error(`test timed out after ${limit}ms`)), limit);
    return Promise.race([work, late]).finally(() => clearTimeout(timer));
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
      await this.withinTimeout(Promise.resolve(this.isSuite ? this.declared : settle(this.body, this.context())));
      for (let queue; queue !== this.queue;) await (queue = this.queue);
    } finally {
      await this.runHooks([...this.hooks.after, ...(this.isSuite ? [] : this.inherited('afterEach').reverse())]);
    }
    const [{ plan }, made] = [this.options, this.assertions + this.children.length];
    if (plan !== undefined && plan !== made) throw new Error(`plan expected ${plan} assertions but received ${made}`);
  }

  async run() {
    const { options } = this;
    const [mocksBefore, started] = [restorers.length, native('system').monotonic()];
    options.skip ||= this.exclusion();
    report('start', this);
    if (options.skip) this.children = [];
    let failure = options.skip ? undefined : await this.perform().catch((error) => ({ error }));
    if (!failure && this.failedChildren > 0)
      failure = {
        error: `${this.failedChildren} subtest${this.failedChildren > 1 ? 's' : ''} failed`,
        isOfChildren: true,
      };
    restorers
      .splice(mocksBefore)
      .reverse()
      .forEach((restore) => restore());
    Object.assign(this, { failure, duration: Number((native('system').monotonic() - started).toFixed(6)) });
    report('end', this);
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
  const names = flag('reporter');
  report = require('internal/test/reporters').openReporters(
    names.length > 0 ? names : ['tap'],
    flag('reporter-destination'),
  );
  const process = require('process');
  addImmediate(() => root.runHooks(root.hooks.before).then(root.gate.resolve));
  process.once('beforeExit', () =>
    root.queue.then(() => root.runHooks(root.hooks.after)).then(() => (hasEnded = true)),
  );
  process.on('exit', () => {
    counts.cancelled = Number(!hasEnded);
    report(
      'finish',
      root,
      Object.entries(counts).map((pair) => pair.join(' ')),
    );
    if (root.failedChildren > 0 || !hasEnded) process.exitCode = 1;
  });
}

function declarer(isSuite) {
  function declare(...args) {
    if (!hasStarted) start();
    return current.add(args, isSuite);
  }
  return Object.assign(declare, {
    only: (...args) => declare(...args, { only: true }),
    skip: (...args) => declare(...args, { skip: true }),
    todo: (...args) => declare(...args, { todo: true }),
  });
}

const [test, describe] = [declarer(false), declarer(true)];
for (const name in root.hooks) test[name] = (hook) => void current.hooks[name].push(hook);

/** `node --test`. @param {string[]} operands */
async function runFiles(operands) {
  const files = require('internal/test/files').findFiles(operands);
  start();
  for (const file of files) await native('engine').runScript(`import(${JSON.stringify(file)})`, '/[test]');
}

module.exports = Object.assign(test, { runFiles, test, it: test, describe, suite: describe, mock });

// Finds the modules, tools, paths and URLs that a script uses, without running it.

const { isKnown } = require('internal/globals');
const { factsOf, placeOf } = require('internal/syntax');

const SHELL_CALLS = /^(shell(\.exec|\.run)?|((child_process|cp)\.)?exec(Sync)?)$/;
const PROGRAM_CALLS = /^((child_process|cp)\.)?(spawn|execFile|fork)(Sync)?$/;
const FS_OWNERS = /^(fs|fsp|promises)$/;

/** For each function of `fs`, whether it writes each of its paths. */
const PATH_USES = {
  __proto__: null,
  access: [false],
  createReadStream: [false],
  exists: [false],
  lstat: [false],
  opendir: [false],
  readdir: [false],
  readFile: [false],
  stat: [false],
  appendFile: [true],
  chmod: [true],
  createWriteStream: [true],
  mkdir: [true],
  rm: [true],
  rmdir: [true],
  truncate: [true],
  unlink: [true],
  writeFile: [true],
  copyFile: [false, true],
  cp: [false, true],
  rename: [true, true],
};

/** False only if the nearest thing that exists on the path is not ours, so that no `chmod` could help. */
function mayWrite(path, name) {
  const [fs, { dirname, resolve }] = [require('internal/fs/sync'), require('path')];
  let nearest = resolve(path);
  if (name === 'mkdir' && fs.existsSync(nearest)) return true;
  while (!fs.existsSync(nearest)) nearest = dirname(nearest);
  try {
    if (fs.statSync(nearest).uid === 0) fs.accessSync(nearest, 2);
    return true;
  } catch {
    return false;
  }
}

class Scan {
  uses = [];
  commands = [];
  /** Whether the script may have made or moved to files that are not there yet. */
  hasChangedFiles = false;

  /** @param {string[]} ownNames what the script declares */
  constructor(ownNames) {
    this.ownNames = new Set(ownNames);
  }

  add(item) {
    this.uses.push({ line: this.line, item });
  }

  /** Looks at a call, or at a computed key. `guest-typescript/src/facts.rs` describes them. */
  visit({ line, isInTry, path, isOnModule, args }) {
    Object.assign(this, { line, isInTry });
    const isOurs = isOnModule || ['import', 'arguments'].includes(path[0]) || this.ownNames.has(path[0]);
    const isForeign = !isOurs && !isKnown(path[0]);
    if (args) this.call(path, args, isForeign);
    else if (isForeign || /^global(This)?$/.test(path.join('.')))
      this.add({ Unknown: `a computed name after ${path.join('.')}` });
  }

  /** Calls `use` with the argument if it is a literal string. */
  literal(argument, what, use) {
    if (typeof argument?.text === 'string') use(argument.text);
    else this.add({ Unknown: `a computed ${what}` });
  }

  call(path, args, isForeign) {
    const name = path.join('.');
    if (name === 'require' || name === 'import')
      return this.literal(args[0], 'module name', (text) => this.module(text, name));
    if (name === 'eval' || name === 'Function') return this.add({ Unknown: `code given to ${name}` });
    if (name === 'tools.call') return this.literal(args[0], 'tool name', (text) => this.tool(text, args[1]));
    const hidesGlobal = !this.ownNames.has(path[0]) && require('internal/tools').findGlobal(path[0]) !== undefined;
    if (isForeign || hidesGlobal) return this.tool(path.join('/'), args[0]);
    if (name === 'fetch') return this.literal(args[0], 'URL', (url) => this.url(url, args[1]));
    if (SHELL_CALLS.test(name)) this.literal(args[0], 'shell command', (text) => this.commands.push([this.line, text]));
    if (PROGRAM_CALLS.test(name)) this.add({ Unknown: `a program started by ${path.at(-1)}` });
    this.hasChangedFiles ||= SHELL_CALLS.test(name) || PROGRAM_CALLS.test(name) || name === 'process.chdir';
    const isSync = path.at(-1).endsWith('Sync');
    if (isSync || FS_OWNERS.test(path.at(-2)) || /^(read|write|append)File$/.test(name))
      this.paths(path.at(-1).replace(/Sync$/, ''), args);
  }

  module(name, condition) {
    let exists = true;
    try {
      require('internal/modules/resolve').resolve(name, native('system').cwd(), condition);
    } catch {
      exists = (this.hasChangedFiles && /^[./]/.test(name)) || this.isInTry;
    }
    this.add({ Command: { name, exists } });
  }

  tool(name, { fields = {}, isOpen, computedKeys = [] } = {}) {
    const isWhole = !isOpen && computedKeys.length === 0;
    this.add({
      Tool: { name: require('internal/tools').canonical(name), arguments: JSON.stringify(fields), is_whole: isWhole },
    });
  }

  url(url, { fields = {}, isOpen, computedKeys = [] } = {}) {
    const method = fields.method ?? (isOpen || computedKeys.includes('method') ? null : 'GET');
    this.add({ Url: { url, method: method && `${method}`.toUpperCase() } });
  }

  paths(name, args) {
    PATH_USES[name]?.forEach((writes, index) => {
      const path = args[index]?.text ?? undefined;
      const isSure = path?.startsWith('/') && writes;
      if (path !== undefined) this.add({ Path: { path, writes, is_allowed: !isSure || mayWrite(path, name) } });
      this.hasChangedFiles ||= writes;
    });
  }
}

/** @returns {string} JSON of the protocol's `Use`s in the main script, and of the shell commands with their lines */
exports.check = () => {
  const [engine, file] = [native('engine'), '/script'];
  let facts;
  try {
    const { code } = require('internal/main').compile(
      engine.mainSource(),
      file,
      'check',
      engine.mainScript().isTypeScript,
    );
    facts = factsOf(code, file);
  } catch (error) {
    const { line, column, message } = placeOf(error);
    return JSON.stringify([[{ line, item: { SyntaxError: { column, message } } }], []]);
  }
  const scan = new Scan(facts.ownNames);
  for (const mention of facts.mentions) scan.visit(mention);
  return JSON.stringify([scan.uses, scan.commands]);
};

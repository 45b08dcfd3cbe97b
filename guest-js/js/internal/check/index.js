// Finds the modules, tools, paths and URLs that a script uses, without running it.

const { itemsOf, objectAt, valueAt } = require('internal/check/literals');
const { tokenize } = require('internal/check/tokens');
const { isKnown } = require('internal/globals');

/** All of `http` that works. */
const isStatusCodes = (token) => token.text === 'STATUS_CODES';

const KEYWORDS = new Set(
  `arguments async await case catch default delete do else for function if in instanceof new of
  return super switch this throw typeof void while with yield true false null`.split(/\s+/),
);
const DECLARERS = ['function', 'class', '*'];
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

const isMember = (token) => token?.text === '.' || token?.text === '?.';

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

  constructor(tokens) {
    this.tokens = tokens;
    this.ownNames = new Set(tokens.filter((token, index) => this.mayDeclare(index)).map((token) => token.text));
  }

  /** A name that is only ever called, or has members read, cannot be one of the script's. */
  mayDeclare(index) {
    const [before, token, after] = [-1, 0, 1].map((offset) => this.tokens[index + offset]);
    if (token.kind !== 'name') return false;
    if (isMember(before)) return /^global(This)?$/.test(this.tokens[index - 2].text);
    if (after?.text === ':' && (before?.text === '{' || before?.text === ',')) return false;
    if (after?.text === '(') return DECLARERS.includes(before?.text) || this.tokens[after.end + 1]?.text === '{';
    return !isMember(after) && after?.text !== '[';
  }

  add(item) {
    this.uses.push({ line: this.line, item });
  }

  run() {
    this.tokens.forEach((token, index) => {
      if (token.kind !== 'name' || KEYWORDS.has(token.text)) return;
      const [before, after] = [this.tokens[index - 1], this.tokens[index + 1]];
      this.line = token.line;
      if (isMember(before)) return this.memberCall(index);
      if ((token.text === 'from' || token.text === 'import') && after?.kind === 'literal')
        this.module(after.value, 'import');
      else if (!DECLARERS.includes(before?.text)) this.chain(index);
    });
    return [this.uses, this.commands];
  }

  /** Such as `require('fs').readFileSync(path)`, where the chain does not start with a name. */
  memberCall(index) {
    const isOnResult = this.tokens[index - 2].text === ')' && this.tokens[index - 4]?.text === '(';
    if (isOnResult && this.tokens[index - 5]?.text === 'require')
      this.chain(index, [`${this.tokens[index - 3].value}`.replace('node:', '')]);
  }

  /** Follows `a.b['c']` from `index`, and looks at it if it is called. */
  chain(index, owners = []) {
    const { tokens } = this;
    const path = [...owners, tokens[index].text];
    const isForeign = owners.length === 0 && !this.ownNames.has(path[0]) && !isKnown(path[0]);
    let at = index + 1;
    for (;;) {
      if (isMember(tokens[at]) && tokens[at + 1].kind === 'name') path.push(tokens[(at += 2) - 1].text);
      else if (tokens[at]?.text === '[' && tokens[at].end === at + 2 && tokens[at + 1].kind === 'literal')
        path.push(`${tokens[(at += 3) - 2].value}`);
      else break;
    }
    if (tokens[at]?.text === '[' && (isForeign || /^global(This)?$/.test(path.join('.')))) {
      this.add({ Unknown: `a computed name after ${path.join('.')}` });
    }
    if (tokens[at]?.text === '(' && tokens[tokens[at].end + 1]?.text !== '{')
      this.call(path, itemsOf(tokens, at), isForeign);
  }

  text(range) {
    const value = range && valueAt(this.tokens, range);
    return typeof value === 'string' ? value : undefined;
  }

  /** Calls `use` with the argument if it is a literal string. */
  literal(range, what, use) {
    const text = this.text(range);
    if (text === undefined) this.add({ Unknown: `a computed ${what}` });
    else use(text);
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
      exists = (this.hasChangedFiles && /^[./]/.test(name)) || this.isInsideTry();
    }
    if (/^(node:)?http$/.test(name)) exists = this.isInsideTry() || this.tokens.some(isStatusCodes);
    this.add({ Command: { name, exists } });
  }

  isInsideTry() {
    const covers = (block) => block.line <= this.line && this.tokens[block.end]?.line >= this.line;
    return this.tokens.some((token, index) => token.text === 'try' && covers(this.tokens[index + 1]));
  }

  tool(name, range) {
    const { fields, isWhole } = range ? objectAt(this.tokens, range) : { fields: {}, isWhole: true };
    this.add({
      Tool: { name: require('internal/tools').canonical(name), arguments: JSON.stringify(fields), is_whole: isWhole },
    });
  }

  url(url, range) {
    const { fields, isOpen, computedKeys = [] } = range ? objectAt(this.tokens, range) : { fields: {} };
    const method = fields.method ?? (isOpen || computedKeys.includes('method') ? null : 'GET');
    this.add({ Url: { url, method: method && `${method}`.toUpperCase() } });
  }

  paths(name, args) {
    PATH_USES[name]?.forEach((writes, index) => {
      const path = this.text(args[index]);
      const isSure = path?.startsWith('/') && writes;
      if (path !== undefined) this.add({ Path: { path, writes, is_allowed: !isSure || mayWrite(path, name) } });
      this.hasChangedFiles ||= writes;
    });
  }
}

function syntaxError(source) {
  const [main, file] = [require('internal/main'), '/script.js'];
  try {
    main.compile(source, file, 'check');
  } catch (error) {
    const [, line = 1, column = 1] = /:(\d+):(\d+)$/m.exec(main.explain(error, source, file).stack) ?? [];
    return { line: Number(line), item: { SyntaxError: { column: Number(column), message: error.message } } };
  }
}

/** @param {string} source @returns {string} JSON of the protocol's `Use`s, and of the shell commands with their lines */
exports.check = (source) => {
  const fault = syntaxError(source);
  return JSON.stringify(fault ? [[fault], []] : new Scan(tokenize(source)).run());
};

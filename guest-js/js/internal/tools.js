// The sandbox's tools, as async functions under namespaces and under flat names.

const { noteFrames } = require('internal/bootstrap').internals;
const { hasTools, catalog, callTool } = native('host');
const { writeJson } = native('bootstrap');

/** @param {string} text one segment, or a whole name for its flat form */
const identifier = (text) => text.replace(/[^A-Za-z0-9$]/gu, '_').replace(/^\d/, '_$&');
const flatName = (name) => name.split('/').map(identifier).join('_');

let allNames;
const names = () => (allNames ??= hasTools() ? catalog('names') : []);

function writeArguments(args) {
  try {
    return writeJson(args);
  } catch (error) {
    if (!/BigInt/.test(error?.message)) throw error;
    return require('internal/exact').stringify(args);
  }
}

function invoke(name, args = {}) {
  let json;
  try {
    json = writeArguments(args);
    if (json === undefined) throw new TypeError(`${name.replaceAll('/', '.')} takes one object of arguments`);
  } catch (error) {
    return Promise.reject(error);
  }
  return callTool(name, json, noteFrames());
}

const functions = new Map();

function toolFunction(name) {
  if (!functions.has(name)) {
    const key = flatName(name);
    functions.set(name, { [key]: (args) => invoke(name, args) }[key]);
  }
  return functions.get(name);
}

/** Any name under a server that is down. Calling it has the host say so. */
function makeUnavailable(name) {
  const isOwn = (target, key) => typeof key === 'symbol' || key === 'then' || key === 'toJSON' || key in target;
  const get = (target, key) => (isOwn(target, key) ? target[key] : makeUnavailable(`${name}/${key}`));
  return new Proxy(toolFunction(name), { get });
}

/** The tool or namespace at `prefix`, given the names at or under it. Its members are made on first use. */
function makeNode(prefix, members) {
  if (members.length === 1 && members[0] === `${prefix}/*`) return makeUnavailable(prefix);
  const node = members.includes(prefix) ? toolFunction(prefix) : {};
  const below = members.filter((name) => name !== prefix);
  for (const [segment, group] of Map.groupBy(below, (name) => name.slice(prefix.length + 1).split('/', 1)[0])) {
    let child;
    const get = () => (child ??= makeNode(`${prefix}/${segment}`, group));
    Object.defineProperty(node, segment, { get, configurable: true });
    Object.defineProperty(node, identifier(segment), { get, configurable: true, enumerable: true });
  }
  return node;
}

let nameLines;

/** Every name that could be spelt `global`, or lie under it. One search is much faster than a loop. */
function candidates(global) {
  nameLines ??= names().join('\n');
  const spell = (letter) => (letter === '_' ? '[^A-Za-z0-9$\\n]?' : letter.replace(/[^A-Za-z0-9]/u, '[^A-Za-z0-9\\n]'));
  const first = /^[A-Za-z0-9]*/.exec(global)[0];
  if (!nameLines.includes(first)) return [];
  return nameLines.match(new RegExp(`^${Array.from(global, spell).join('')}(?:/.*)?$`, 'gmu')) ?? [];
}

/** @param {string} global @returns {object | undefined} the tool or namespace of that name */
exports.findGlobal = (global) => {
  const found = candidates(global);
  const rootOf = (name) => name.split('/', 1)[0];
  const root = found.map(rootOf).find((segment) => segment === global || identifier(segment) === global);
  if (root !== undefined)
    return makeNode(
      root,
      found.filter((name) => rootOf(name) === root),
    );
  const flat = withFlatName(found, global);
  return flat && toolFunction(flat);
};

/** A flat name that two tools have is neither's. */
function withFlatName(known, flat) {
  const found = known.filter((name) => flatName(name) === flat);
  return found.length === 1 ? found[0] : undefined;
}

/** The host's name for a tool, from any of its spellings. */
function canonical(name) {
  const slashed = require('internal/errors').expectType(name, 'string', 'name').replaceAll('.', '/');
  if (names().includes(slashed)) return slashed;
  return withFlatName(names(), flatName(slashed)) ?? slashed;
}

const list = () => (hasTools() ? catalog('list') : []);

exports.canonical = canonical;

exports.tools = {
  list,
  /** @param {string} query */
  search: (query) => (hasTools() ? catalog('search', `${query}`) : []),
  /** @param {string} name */
  info: (name) => catalog('describe', canonical(name)),
  /** @param {string} name @param {object} [args] */
  call: async (name, args) => invoke(canonical(name), args),
};

/** @returns {string[]} the flat names of the granted tools, or the dotted name of one that has none */
exports.listTools = () => {
  const namesakes = Map.groupBy(names(), flatName);
  return list().map(({ name }) => {
    const flat = flatName(name.replaceAll('.', '/'));
    return namesakes.get(flat)?.length > 1 ? name : flat;
  });
};

/** @param {string} name @returns {object | null} */
exports.getToolInfo = (name) => {
  try {
    const info = exports.tools.info(name);
    return { id: info.name, ...info };
  } catch (error) {
    if (error.code === 'ERR_UNKNOWN_TOOL' || error.code === 'ERR_DENIED') return null;
    throw error;
  }
};

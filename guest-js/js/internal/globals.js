// The globals that are made when a script first names them.

const { hasTools } = native('host');

const main = () => require('internal/modules/commonjs').main();

/** A global comes from a function, or from the module that exports it. */
const make = (name, source) => (typeof source === 'string' ? require(source)[name] : source());

/** Globals that no tool can hide. */
const ESSENTIAL = {
  __proto__: null,
  global: () => globalThis,
  require: () => main().require,
  module: main,
  exports: () => require('internal/bootstrap').mainExports(),
  __filename: () => main().filename,
  __dirname: () => main().path,
  setTimeout: 'timers',
  clearTimeout: 'timers',
  setInterval: 'timers',
  clearInterval: 'timers',
  setImmediate: 'timers',
  clearImmediate: 'timers',
};

const OPTIONAL = {
  __proto__: null,
  process: () => require('process'),
  fs: () => require('internal/fs/global'),
  shell: () => require('internal/shell'),
  state: () => require('internal/state').load(),
  crypto: () => require('crypto').webcrypto,
  performance: () => require('perf_hooks').performance,
  PerformanceObserver: 'perf_hooks',
  Intl: () => require('internal/intl/index'),
  Atomics: 'internal/atomics',
  tools: 'internal/tools',
  listTools: 'internal/tools',
  getToolInfo: 'internal/tools',
  Buffer: 'buffer',
  atob: 'buffer',
  btoa: 'buffer',
  Blob: 'buffer',
  File: 'buffer',
  URL: 'internal/web/url',
  URLSearchParams: 'internal/web/url',
  TextEncoder: 'internal/web/text',
  TextDecoder: 'internal/web/text',
  structuredClone: 'internal/web/clone',
  AbortController: 'internal/web/events',
  AbortSignal: 'internal/web/events',
  CustomEvent: 'internal/web/events',
  Event: 'internal/web/events',
  EventTarget: 'internal/web/events',
  MessageChannel: 'internal/web/ports',
  MessagePort: 'internal/web/ports',
  ByteLengthQueuingStrategy: 'internal/web/streams',
  CountQueuingStrategy: 'internal/web/streams',
  CompressionStream: 'internal/web/streams',
  DecompressionStream: 'internal/web/streams',
  ReadableStream: 'internal/web/streams',
  TextDecoderStream: 'internal/web/streams',
  TextEncoderStream: 'internal/web/streams',
  TransformStream: 'internal/web/streams',
  WritableStream: 'internal/web/streams',
  fetch: 'internal/web/fetch',
  FormData: 'internal/web/fetch',
  Headers: 'internal/web/fetch',
  Request: 'internal/web/fetch',
  Response: 'internal/web/fetch',
};

/** The modules that `node -e` offers without `require`. */
const MODULES = [
  'assert',
  'child_process',
  'events',
  'os',
  'path',
  'querystring',
  'readline',
  'stream',
  'url',
  'util',
  'zlib',
];

/** Whether `name` is a global, tools aside. @param {string} name */
exports.isKnown = (name) =>
  name in ESSENTIAL || name in OPTIONAL || name in Object.prototype || Object.hasOwn(globalThis, name);

/** @param {string | symbol} name @returns {unknown} `undefined` if there is no such global */
exports.provide = (name) => {
  if (typeof name !== 'string') return undefined;
  if (name in ESSENTIAL) return make(name, ESSENTIAL[name]);
  const tool = hasTools() && !(name in Object.prototype) ? require('internal/tools').findGlobal(name) : undefined;
  if (tool !== undefined) return tool;
  if (name in OPTIONAL) return make(name, OPTIONAL[name]);
  return MODULES.includes(name) && native('engine').mainScript().file.endsWith('/[eval]') ? require(name) : undefined;
};

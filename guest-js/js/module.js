const { Module } = require('internal/modules/commonjs');

/** Node's list, and not ours, since scripts use it to tell packages from built-in modules in sources that they read. */
const BUILTINS = `assert assert/strict async_hooks buffer child_process cluster console constants crypto dgram
  diagnostics_channel dns dns/promises domain events fs fs/promises http http2 https inspector inspector/promises module
  net os path path/posix path/win32 perf_hooks process punycode querystring readline readline/promises repl stream
  stream/consumers stream/promises stream/web string_decoder sys timers timers/promises tls trace_events tty url util
  util/types v8 vm wasi worker_threads zlib`.split(/\s+/);

module.exports = Object.assign(Module, {
  Module,
  builtinModules: BUILTINS,
  /** @param {string} name */
  isBuiltin: (name) => name === 'node:test' || BUILTINS.includes(name.replace(/^node:/, '')),
  /** @param {string | URL} file */
  createRequire: (file) =>
    new Module(`${file}`.startsWith('file:') ? require('url').fileURLToPath(file) : file).require,
});

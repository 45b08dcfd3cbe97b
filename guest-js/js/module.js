const { Module } = require('internal/modules/commonjs');
const { BUILTINS } = require('internal/modules/resolve');

module.exports = Object.assign(Module, {
  Module,
  builtinModules: BUILTINS,
  /** @param {string} name */
  isBuiltin: (name) => BUILTINS.includes(name.replace(/^node:/, '')),
  /** @param {string | URL} file */
  createRequire: (file) =>
    new Module(`${file}`.startsWith('file:') ? require('url').fileURLToPath(file) : file).require,
});

const { Module } = require('internal/modules/commonjs');
const { BUILTINS, isBuiltin } = require('internal/modules/resolve');

module.exports = Object.assign(Module, {
  Module,
  builtinModules: BUILTINS.filter(isBuiltin),
  isBuiltin,
  /** @param {string | URL} file */
  createRequire: (file) =>
    new Module(`${file}`.startsWith('file:') ? require('url').fileURLToPath(file) : file).require,
});

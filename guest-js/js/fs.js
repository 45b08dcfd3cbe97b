const sync = require('internal/fs/sync');
const { constants } = require('internal/fs/arguments');
const { withCallback } = require('internal/fs/later');

const PROMISIFIED = Symbol.for('nodejs.util.promisify.custom');

for (const name in sync) {
  exports[name] = sync[name];
  exports[name.slice(0, -'Sync'.length)] = withCallback(sync[name]);
}

for (const [name, counted] of [
  ['read', 'bytesRead'],
  ['write', 'bytesWritten'],
]) {
  exports[name] = withCallback(sync[`${name}Sync`], (count, [, buffer]) => [count, buffer]);
  exports[name][PROMISIFIED] = async (...args) => ({ [counted]: sync[`${name}Sync`](...args), buffer: args[1] });
}

const close = exports.close;
exports.close = (descriptor, callback = () => {}) => close(descriptor, callback);
exports.exists = (path, callback) => withCallback(sync.existsSync)(path, (_, exists) => callback(exists));
exports.exists[PROMISIFIED] = async (path) => sync.existsSync(path);
exports.realpathSync.native = sync.realpathSync;
exports.realpath.native = exports.realpath;

/** @param {string} path @param {object | string} [options] */
exports.createReadStream = (path, options) => new exports.ReadStream(path, options);
/** @param {string} path @param {object | string} [options] */
exports.createWriteStream = (path, options) => new exports.WriteStream(path, options);

for (const name of ['watch', 'watchFile', 'unwatchFile'])
  exports[name] = (...args) => require('internal/fs/watch')[name](...args);

exports.cp = (...args) => require('util').callbackify(exports.promises.cp)(...args);
exports.openAsBlob = async (path, options) => new (require('buffer').Blob)([sync.readFileSync(path)], options);

Object.assign(exports, {
  constants,
  F_OK: constants.F_OK,
  R_OK: constants.R_OK,
  W_OK: constants.W_OK,
  X_OK: constants.X_OK,
});

const LAZY = {
  promises: () => require('fs/promises'),
  Dir: () => require('internal/fs/entries').Dir,
  Dirent: () => require('internal/fs/entries').Dirent,
  Stats: () => require('internal/fs/entries').Stats,
  ReadStream: () => require('internal/fs/streams').ReadStream,
  WriteStream: () => require('internal/fs/streams').WriteStream,
};
for (const name in LAZY)
  Object.defineProperty(exports, name, { get: LAZY[name], enumerable: true, configurable: true });

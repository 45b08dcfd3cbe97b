// The global `fs`: Node's, but a call with no callback gives a promise, and deals in text and JSON.

const fs = require('fs');
const promises = require('fs/promises');

const isData = (value) => typeof value === 'string' || ArrayBuffer.isView(value) || value instanceof ArrayBuffer;
const writer = (name) => (file, data, options) =>
  promises[name](file, isData(data) ? data : JSON.stringify(data), options);

const lenient = {
  ...promises,
  exists: async (path) => fs.existsSync(path),
  /** An encoding of `null` gives a `Buffer`. */
  readFile: (file, options = 'utf8') => promises.readFile(file, options),
  writeFile: writer('writeFile'),
  appendFile: writer('appendFile'),
};

Object.defineProperties(exports, Object.getOwnPropertyDescriptors(fs));
for (const name in lenient) {
  if (typeof lenient[name] !== 'function' || name === 'watch') continue;
  exports[name] = (...args) => (typeof args.at(-1) === 'function' ? fs : lenient)[name](...args);
}

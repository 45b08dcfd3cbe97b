const { asBuffer, toBytes } = require('internal/bytes');
const { coded, outOfRange, unsupported } = require('internal/errors');
const { withCallback } = require('internal/fs/later');
const { Converter, DEFAULT_LEVEL, FINISH, NOTHING, NO_FLUSH } = require('internal/zlib/coders');
const { Transform } = require('internal/streams/duplex');

const numbered = (prefix, names) => Object.fromEntries(names.split(' ').map((name, index) => [prefix + name, index]));
const ZLIB_CONSTANTS = {
  ...numbered('Z_', 'NO_FLUSH PARTIAL_FLUSH SYNC_FLUSH FULL_FLUSH FINISH BLOCK'),
  ...numbered('Z_', 'OK STREAM_END NEED_DICT'),
  ...numbered('Z_', 'DEFAULT_STRATEGY FILTERED HUFFMAN_ONLY RLE FIXED'),
  ...{ Z_ERRNO: -1, Z_STREAM_ERROR: -2, Z_DATA_ERROR: -3, Z_MEM_ERROR: -4, Z_BUF_ERROR: -5, Z_VERSION_ERROR: -6 },
  ...{ Z_NO_COMPRESSION: 0, Z_BEST_SPEED: 1, Z_BEST_COMPRESSION: 9, Z_DEFAULT_COMPRESSION: -1 },
  ...{ Z_MIN_LEVEL: -1, Z_MAX_LEVEL: 9, Z_DEFAULT_LEVEL: -1, Z_MIN_CHUNK: 64, Z_DEFAULT_CHUNK: 16384 },
  ...{ Z_MIN_WINDOWBITS: 8, Z_MAX_WINDOWBITS: 15, Z_DEFAULT_WINDOWBITS: 15, Z_DEFAULT_MEMLEVEL: 8 },
};
const constants = {
  ...ZLIB_CONSTANTS,
  ...numbered('BROTLI_OPERATION_', 'PROCESS FLUSH FINISH'),
  ...numbered('BROTLI_MODE_', 'GENERIC TEXT FONT'),
  ...numbered('BROTLI_PARAM_', 'MODE QUALITY LGWIN LGBLOCK DISABLE_LITERAL_CONTEXT_MODELING SIZE_HINT LARGE_WINDOW'),
  ...{ BROTLI_MIN_QUALITY: 0, BROTLI_MAX_QUALITY: 11, BROTLI_DEFAULT_QUALITY: 11, BROTLI_DEFAULT_MODE: 0 },
  ...{ BROTLI_MIN_WINDOW_BITS: 10, BROTLI_MAX_WINDOW_BITS: 24, BROTLI_DEFAULT_WINDOW: 22 },
};

const NAMES = [
  'gzip',
  'gunzip',
  'deflate',
  'inflate',
  'deflateRaw',
  'inflateRaw',
  'unzip',
  'brotliCompress',
  'brotliDecompress',
];
/** Bytes that a stream may make before they are read. */
const MAX_AHEAD = 1 << 16;
/** Marks a chunk that stands for a call of `flush`. */
const FLUSH = Symbol('flush');

function settingsOf(name, { level = -1, windowBits = 15, strategy = 0, dictionary, params = {} }) {
  const refuse = (option) => unsupported(`The option ${option} of zlib.${name}`, 'leave it out');
  if (dictionary) throw refuse('dictionary');
  if (name === 'brotliCompress') {
    const { 0: mode = 0, 1: quality = 11, 2: window = 22, 5: size = 0, ...others } = params;
    if (Object.values(others).some(Boolean)) throw refuse(`params[${Object.keys(others)}]`);
    return [quality, window, mode, size];
  }
  if (!/^(gzip|deflate)/.test(name)) return [];
  if (!(level >= -1 && level <= 9)) throw outOfRange('options.level', '>= -1 and <= 9', level);
  if (!(strategy >= 0 && strategy <= 4)) throw outOfRange('options.strategy', '>= 0 and <= 4', strategy);
  if (windowBits !== 15) throw refuse('windowBits');
  return [level < 0 ? DEFAULT_LEVEL : level, strategy];
}

/** Brotli numbers its flushes otherwise. */
const toFlush = (name, flush) =>
  name.startsWith('brotli') ? [NO_FLUSH, constants.Z_SYNC_FLUSH, FINISH][flush] : flush;
const lastFlush = (name, { finishFlush }) => (finishFlush === undefined ? FINISH : toFlush(name, finishFlush));

function gather(pieces, max = Infinity) {
  let [all, size] = [[], 0];
  for (const piece of pieces) {
    if ((size += piece.length) > max)
      throw coded(RangeError, 'ERR_BUFFER_TOO_LARGE', `Cannot create a Buffer larger than ${max} bytes`);
    all.push(asBuffer(piece));
  }
  return require('buffer').Buffer.concat(all);
}

function convert(name, data, options) {
  const converter = new Converter(name, settingsOf(name, options));
  const buffer = gather(
    converter.convert(toBytes(data, undefined, 'buffer'), lastFlush(name, options)),
    options.maxOutputLength,
  );
  return options.info ? { buffer, engine: { bytesWritten: converter.used } } : buffer;
}

/** What minizlib, and so tar, and pngjs reach for inside Node's streams, with `_processChunk`. */
function insidesOf(state) {
  let [pieces, held] = [undefined, NOTHING];
  /** Gives what is left of the input and of the output. A call that fills the output is followed by one for the rest. */
  function writeSync(flush, input, start, length, output, offset, room) {
    pieces ??= state.converter.convert(input.subarray(start, start + length), toFlush(state.name, flush));
    while (room > 0 && (held.length > 0 || (held = pieces.next().value))) {
      const part = held.subarray(0, room);
      output.set(part, offset);
      [held, offset, room] = [held.subarray(room), offset + part.length, room - part.length];
    }
    if (room > 0) [pieces, held] = [undefined, NOTHING];
    return [0, room];
  }
  const _chunkSize = state.options.chunkSize ?? constants.Z_DEFAULT_CHUNK;
  return {
    _handle: { close() {}, writeSync },
    _chunkSize,
    _outBuffer: asBuffer(new Uint8Array(_chunkSize)),
    _outOffset: 0,
    _finishFlushFlag: FINISH,
  };
}

/** A plain function, because older code inherits from these without `class`. */
function ZlibBase(name, options) {
  const { encoding, objectMode, writableObjectMode, flush = 0, ...rest } = options;
  Transform.call(this, rest);
  this._state = { name, options, flush: toFlush(name, flush), settings: settingsOf(name, options), resume: undefined };
  Object.assign(this, insidesOf(this._state));
  this.reset();
}

/** Stops while the reader is behind, so that a small input cannot fill the memory. */
function pump(stream, pieces, callback) {
  try {
    for (let next; !stream.destroyed && !(next = pieces.next()).done;)
      if (!stream.push(asBuffer(next.value)) && stream.readableLength > MAX_AHEAD)
        return void (stream._state.resume = () => pump(stream, pieces, callback));
  } catch (error) {
    return callback(error);
  }
  callback();
}

Object.setPrototypeOf(ZlibBase, Transform);
Object.setPrototypeOf(ZlibBase.prototype, Transform.prototype);
Object.defineProperty(ZlibBase.prototype, 'bytesWritten', {
  get() {
    return this._state.converter.used;
  },
});
Object.assign(ZlibBase.prototype, {
  _transform(chunk, encoding, callback) {
    pump(this, this._state.converter.convert(chunk, chunk[FLUSH] ?? this._state.flush), callback);
  },
  _flush(callback) {
    const { converter, name, options } = this._state;
    // An empty input is no error in a stream.
    if (converter.used === 0 && !/^(gzip|deflate|brotliCompress)/.test(name)) return callback();
    pump(this, converter.convert(NOTHING, lastFlush(name, options)), callback);
  },
  _read(size) {
    const { resume } = this._state;
    this._state.resume = undefined;
    if (resume) resume();
    else Transform.prototype._read.call(this, size);
  },
  _processChunk(chunk, flush) {
    return gather(this._state.converter.convert(chunk, toFlush(this._state.name, flush)));
  },
  flush(kind, callback = kind) {
    const flush = typeof kind === 'number' ? toFlush(this._state.name, kind) : constants.Z_FULL_FLUSH;
    const done = typeof callback === 'function' ? callback : () => {};
    if (this.writableEnded) native('schedule').addTick(done);
    else this.write(Object.assign(asBuffer(new Uint8Array()), { [FLUSH]: flush }), done);
  },
  params() {
    throw unsupported('Changing the level of a zlib stream', 'give the level when you make it');
  },
  reset() {
    this._state.converter = new Converter(this._state.name, this._state.settings);
  },
  close(callback) {
    if (callback) this.once('close', callback);
    this.destroy();
  },
});

for (const name of NAMES) {
  const title = name[0].toUpperCase() + name.slice(1);
  function Kind(options) {
    if (!(this instanceof Kind)) return new Kind(options);
    ZlibBase.call(this, name, options ?? {});
  }
  Object.setPrototypeOf(Kind, ZlibBase);
  Object.setPrototypeOf(Kind.prototype, ZlibBase.prototype);
  exports[title] = Object.defineProperty(Kind, 'name', { value: title });
  exports[`create${title}`] = (options) => new Kind(options);
  exports[`${name}Sync`] = (data, options) => convert(name, data, options ?? {});
  exports[name] = withCallback(exports[`${name}Sync`]);
}

/** @param {string | Uint8Array} data @param {number} [value] the checksum of what came before */
exports.crc32 = (data, value = 0) => native('compression').crc32(toBytes(data), value);
exports.constants = constants;
for (const name in ZLIB_CONSTANTS) Object.defineProperty(exports, name, { value: ZLIB_CONSTANTS[name] });

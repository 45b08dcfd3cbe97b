// Compressors and decompressors, a piece at a time.
//
// A coder is a function of input and a kind of flush. It gives `[output, bytesUsed, hasEnded]`, and is called again
// until it neither uses nor gives anything.

const { crc32, openCoder } = native('compression');

const [NO_FLUSH, FINISH] = [0, 4];
const [HAS_CHECKSUM, HAS_EXTRA, HAS_NAME, HAS_COMMENT] = [2, 4, 8, 16];
const NOTHING = new Uint8Array();
const TRAILER = 8;
const DEFAULT_LEVEL = 6;

const failure = (message, errno = -3, code = 'Z_DATA_ERROR') => Object.assign(new Error(message), { errno, code });
/** Taken once, since minizlib replaces it during a call. */
const { concat } = require('buffer').Buffer;
const join = (...pieces) => concat(pieces);
const trailerOf = (checksum, size) => new Uint8Array(Uint32Array.of(checksum, size).buffer);

function gzip(level, strategy) {
  const deflate = openCoder('deflateRaw', level, strategy);
  let header = Uint8Array.of(0x1f, 0x8b, 8, 0, 0, 0, 0, 0, level === 9 ? 2 : level < 2 ? 4 : 0, 3);
  let [checksum, size] = [0, 0];
  return (input, flush) => {
    const [body, used, hasEnded] = deflate(input, flush);
    [checksum, size] = [crc32(input.subarray(0, used), checksum), size + used];
    const output =
      header.length > 0 || hasEnded ? join(header, body, hasEnded ? trailerOf(checksum, size) : NOTHING) : body;
    header = NOTHING;
    return [output, used, hasEnded];
  };
}

/** Infinite while the header is not all there. */
function gzipHeaderLength(bytes) {
  if (bytes.length >= 2 && (bytes[0] !== 0x1f || bytes[1] !== 0x8b)) throw failure('incorrect header check');
  if (bytes.length >= 4 && bytes[2] !== 8) throw failure('unknown compression method');
  let length = bytes[3] & HAS_EXTRA ? 12 + bytes[10] + 256 * bytes[11] : 10;
  for (const flag of [HAS_NAME, HAS_COMMENT]) if (bytes[3] & flag) length = bytes.indexOf(0, length) + 1 || Infinity;
  length += bytes[3] & HAS_CHECKSUM;
  return length <= bytes.length ? length : Infinity;
}

/** One member of a gzip file. */
function gunzip() {
  const inflate = openCoder('inflateRaw');
  let [part, held, checksum, size] = ['header', NOTHING, 0, 0];
  return (input) => {
    if (part === 'body') {
      const [output, used, hasEnded] = inflate(input, NO_FLUSH);
      [checksum, size] = [crc32(output, checksum), size + output.length];
      if (hasEnded) part = 'trailer';
      if (output.length > 0 || used > 0 || !hasEnded) return [output, used, false];
    }
    const [before, all] = [held.length, held.length > 0 ? join(held, input) : input];
    const length = part === 'header' ? gzipHeaderLength(all) : TRAILER;
    held = all.length < length ? Uint8Array.from(all) : NOTHING;
    if (all.length < length) return [NOTHING, input.length, false];
    const wrong = part === 'trailer' ? trailerOf(checksum, size).findIndex((byte, at) => byte !== all[at]) : -1;
    if (wrong >= 0) throw failure(`incorrect ${wrong < 4 ? 'data' : 'length'} check`);
    const hasEnded = part === 'trailer';
    part = 'body';
    return [NOTHING, length - before, hasEnded];
  };
}

/** @param {string} name @param {number[]} settings @param {number} first the input's first byte */
function open(name, settings, first) {
  if (name === 'gzip') return gzip(...settings);
  if (name === 'gunzip' || (name === 'unzip' && first === 0x1f)) return Object.assign(gunzip(), { hasMembers: true });
  if (name !== 'inflate' && name !== 'unzip') return openCoder(name, ...settings);
  if ((first & 15) !== 8) throw failure('incorrect header check');
  return openCoder('inflate');
}

/** Runs a coder over whole chunks. */
class Converter {
  #name;
  #settings;
  #coder;
  #hasEnded = false;
  /** Bytes of input, less any that came after the end. */
  used = 0;

  constructor(name, settings) {
    [this.#name, this.#settings] = [name, settings];
  }

  get #compresses() {
    return /^(gzip|deflate|brotliCompress)/.test(this.#name);
  }

  #step(input, flush) {
    try {
      return this.#coder(input, flush);
    } catch (error) {
      throw error.code ? error : failure(error.message);
    }
  }

  /** Each piece is made only when it is asked for. @param {Uint8Array} input @param {number} flush */
  *convert(input, flush) {
    for (;;) {
      // Another member may follow, or else padding.
      if (this.#hasEnded && this.#coder.hasMembers && input[0] === 0x1f)
        [this.#coder, this.#hasEnded] = [undefined, false];
      if (this.#hasEnded) return;
      if (!this.#coder && input.length === 0 && !this.#compresses) break;
      this.#coder ??= open(this.#name, this.#settings, input[0]);
      const [output, used, hasEnded] = this.#step(input, flush);
      [input, this.used, this.#hasEnded] = [input.subarray(used), this.used + used, hasEnded];
      if (output.length > 0) yield output;
      else if (used === 0 && !hasEnded) break;
    }
    if (flush === FINISH) throw failure('unexpected end of file', -5, 'Z_BUF_ERROR');
  }
}

module.exports = { Converter, DEFAULT_LEVEL, FINISH, NOTHING, NO_FLUSH };

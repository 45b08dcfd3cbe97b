// A `sqlite3` process that holds one connection. `programs/node_sqlite/serve.c` describes what the two say.

const { toBytes, toText } = require('internal/bytes');
const { coded } = require('internal/errors');
const { finalizers } = require('internal/exit');
const { parseJson } = require('internal/bootstrap');
const { StringDecoder } = require('string_decoder');
const { utf8Length } = native('codecs');
const files = native('files');

const CHUNK = 65536;
/** Statements that are kept prepared. A script cannot free its own, and may make one for each row. */
const MAX_PREPARED = 256;

/** Gives nothing for a value that SQLite has no type for. */
function encode(value) {
  if (typeof value === 'string') return `t${utf8Length(value)}:${value}`;
  if (value === null) return 'n0:';
  if (ArrayBuffer.isView(value)) return `b${2 * value.byteLength}:${toText(toBytes(value), 'hex')}`;
  if (typeof value === 'bigint' && BigInt.asIntN(64, value) !== value)
    throw coded(TypeError, 'ERR_INVALID_ARG_VALUE', 'BigInt value is too large to bind.');
  const type = typeof value === 'number' ? 'd' : typeof value === 'bigint' ? 'i' : undefined;
  return type && `${type}${`${value}`.length}:${value}`;
}

function decode(value, isBig) {
  if (typeof value !== 'object' || value === null) return value;
  if (!Array.isArray(value)) return toBytes(value.hex, 'hex');
  if (isBig) return BigInt(value[0]);
  throw coded(
    RangeError,
    'ERR_OUT_OF_RANGE',
    `Value is too large to be represented as a JavaScript number: ${value[0]}`,
  );
}

class Connection {
  #pid;
  #pipes;
  #decoder = new StringDecoder();
  /** Lines that have been read and not yet taken, last first, and the start of the next. */
  #lines = [];
  #partial = '';
  /** By their text, the least recently used first. */
  #prepared = new Map();
  /** Each takes a call from SQLite, and gives its result. Numbers start at 1. */
  functions = [undefined];

  constructor() {
    const child = require('internal/launch').launch(['/usr/bin/sqlite3', '--serve-node'], {}, [
      'pipe',
      'pipe',
      'inherit',
    ]);
    [this.#pid, this.#pipes] = [child.pid, child.pipes];
    finalizers.push(this.close);
    native('system').expectExitWork();
  }

  get isOpen() {
    return this.#pipes !== undefined;
  }

  /** Waits for the process, so that its locks are gone. */
  close = () => {
    if (!this.isOpen) return;
    this.#pipes.forEach((descriptor) => files.close(descriptor));
    this.#pipes = undefined;
    if (finalizers.includes(this.close)) finalizers.splice(finalizers.indexOf(this.close), 1);
    native('children').gatherSync(this.#pid);
  };

  #receive() {
    while (this.#lines.length === 0) {
      const bytes = files.read(this.#pipes[1], CHUNK);
      if (bytes.length === 0)
        throw (this.close(), coded(Error, 'ERR_SQLITE_ERROR', 'the process of the database has ended'));
      const lines = this.#decoder.write(bytes).split('\n');
      lines[0] = this.#partial + lines[0];
      this.#partial = lines.pop();
      this.#lines = lines.reverse();
    }
    return parseJson(this.#lines.pop());
  }

  #send(letter, encoded) {
    if (!this.isOpen) throw coded(Error, 'ERR_INVALID_STATE', 'database is not open');
    files.write(this.#pipes[0], `${letter}${encoded}\n`);
  }

  /** Gives what the function threw, in an array. */
  #answer(call) {
    let [result, thrown] = [''];
    try {
      result = encode(this.functions[call.call](call) ?? null);
      if (!result)
        throw coded(Error, 'ERR_SQLITE_ERROR', 'Returned JavaScript value cannot be converted to a SQLite value');
    } catch (error) {
      [result, thrown] = ['', [error]];
    }
    this.#send(thrown ? '!' : '=', result);
    return thrown;
  }

  /** @param {string} letter @param {unknown[]} values @param {string} [encoded] more values @param {unknown[][]} [rows] gets the rows */
  ask(letter, values, encoded = '', rows = undefined) {
    this.#send(letter, values.map(encode).join('') + encoded);
    for (let thrown; ;) {
      const reply = this.#receive();
      if (reply.row) rows.push(reply.row);
      else if (reply.call) thrown = [this.#answer(reply), thrown].findLast(Boolean);
      else if (thrown) throw thrown[0];
      else if (reply.error === undefined) return reply.result;
      else
        throw Object.assign(coded(Error, 'ERR_SQLITE_ERROR', reply.error), {
          errcode: reply.errcode,
          errstr: reply.errstr,
        });
    }
  }

  /** Calls `use` with a prepared statement for `sql`, and the names of its parameters. */
  withStatement(sql, use) {
    // Taken out while it runs, since a function that it calls may run the same text.
    const found = this.#prepared.get(sql) ?? this.ask('p', [sql]);
    this.#prepared.delete(sql);
    try {
      return use(found[0], found.slice(1));
    } finally {
      if (this.#prepared.has(sql)) this.#forget(sql);
      this.#prepared.set(sql, found);
      if (this.#prepared.size > MAX_PREPARED) this.#forget(this.#prepared.keys().next().value);
    }
  }

  #forget(sql) {
    if (this.isOpen) this.ask('f', [this.#prepared.get(sql)[0]]);
    this.#prepared.delete(sql);
  }
}

module.exports = { Connection, decode, encode };

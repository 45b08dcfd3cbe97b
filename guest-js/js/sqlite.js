// `node:sqlite`, as in Node 22.

const { coded, expectType, unsupported } = require('internal/errors');
const { Connection, decode, encode } = require('internal/sqlite/connection');

const [BINDS, RESETS, BIG_INTEGERS, DROPS_ROWS] = [1, 2, 4, 8];
const [DETERMINISTIC, DIRECT_ONLY] = [0x800, 0x80000];
const EVERY_ROW = -1;

const invalidState = (message) => coded(Error, 'ERR_INVALID_STATE', message);

function refuseOthers(others, owner) {
  const name = Object.keys(others).find((key) => others[key]);
  if (name) throw unsupported(`The option ${name} of ${owner}`, 'leave it out');
}

class StatementSync {
  #connection;
  #sql;
  #settings;

  constructor(connection, sql, settings) {
    if (!(connection instanceof Connection)) throw coded(Error, 'ERR_ILLEGAL_CONSTRUCTOR', 'Illegal constructor');
    connection.withStatement(sql, () => {});
    [this.#connection, this.#sql, this.#settings] = [connection, sql, { ...settings }];
  }

  /** One value for each parameter, in order. @param {(string | null)[]} names */
  #encode(names, args) {
    const { allowBareNamedParameters, allowUnknownNamedParameters } = this.#settings;
    const hasNamed = typeof args[0] === 'object' && args[0] !== null && !ArrayBuffer.isView(args[0]);
    const values = names.map(() => null);
    for (const [key, value] of hasNamed ? Object.entries(args[0]) : []) {
      let index = names.indexOf(key);
      if (index < 0 && allowBareNamedParameters) index = names.findIndex((name) => name?.slice(1) === key);
      if (index >= 0) values[index] = value;
      else if (!allowUnknownNamedParameters) throw invalidState(`Unknown named parameter '${key}'`);
    }
    let index = 0;
    for (const value of hasNamed ? args.slice(1) : args) {
      while (names[index] && names[index][0] !== '?') index++;
      values[index++] = value;
    }
    const refuse = (at) => {
      throw coded(TypeError, 'ERR_INVALID_ARG_TYPE', `Provided value cannot be bound to SQLite parameter ${at + 1}.`);
    };
    return values.map((value, at) => encode(value) ?? refuse(at)).join('');
  }

  #step(statement, manner, count, encoded) {
    const [{ readBigInts, returnArrays }, rows] = [this.#settings, []];
    const values = [statement, manner | (readBigInts ? BIG_INTEGERS : 0), count];
    const [columns, ...counts] = this.#connection.ask('s', values, encoded, rows);
    function toObject(row) {
      const object = returnArrays ? [] : { __proto__: null };
      for (let at = 0; at < row.length; at++) object[returnArrays ? at : columns[at]] = decode(row[at], readBigInts);
      return object;
    }
    return manner & DROPS_ROWS
      ? counts.map((it) => (Array.isArray(it) && !readBigInts ? Number(it[0]) : decode(it, true)))
      : rows.map(toObject);
  }

  #with(use) {
    if (!this.#connection.isOpen) throw invalidState('statement has been finalized');
    return this.#connection.withStatement(this.#sql, use);
  }

  #perform(args, count, manner = 0) {
    return this.#with((statement, names) =>
      this.#step(statement, BINDS | RESETS | manner, count, this.#encode(names, args)),
    );
  }

  all(...args) {
    return this.#perform(args, EVERY_ROW);
  }

  get(...args) {
    return this.#perform(args, 1)[0];
  }

  run(...args) {
    const [changes, lastInsertRowid] = this.#perform(args, EVERY_ROW, DROPS_ROWS);
    return { changes, lastInsertRowid };
  }

  /** It has a prepared statement of its own, since others may run before it ends. */
  *iterate(...args) {
    const [statement, ...names] = this.#connection.ask('p', [this.#sql]);
    try {
      for (
        let rows = this.#step(statement, BINDS, 1, this.#encode(names, args));
        rows.length > 0;
        rows = this.#step(statement, 0, 1)
      )
        yield rows[0];
    } finally {
      if (this.#connection.isOpen) this.#connection.ask('f', [statement]);
    }
  }

  columns() {
    const facts = this.#with((statement) => this.#connection.ask('c', [statement]));
    return Array.from({ length: facts.length / 5 }, (_, index) => {
      const [name, column, database, table, type] = facts.slice(5 * index);
      return { __proto__: null, column, database, name, table, type };
    });
  }

  get sourceSQL() {
    return this.#sql;
  }

  get expandedSQL() {
    return this.#with((statement) => this.#connection.ask('e', [statement]));
  }

  static {
    for (const name of ['allowBareNamedParameters', 'allowUnknownNamedParameters', 'readBigInts', 'returnArrays']) {
      this.prototype[`set${name[0].toUpperCase()}${name.slice(1)}`] = function (isOn) {
        this.#settings[name] = expectType(isOn, 'boolean', name);
      };
    }
  }
}

class DatabaseSync {
  #opening;
  #settings;
  #connection;

  /** @param {string | URL} path @param {object} [options] */
  constructor(path, options = {}) {
    const { open = true, readOnly, timeout = 0, readBigInts, returnArrays, ...rest } = options;
    const { enableForeignKeyConstraints = true, enableDoubleQuotedStringLiterals, ...last } = rest;
    const { allowBareNamedParameters = true, allowUnknownNamedParameters, ...others } = last;
    refuseOthers(others, 'DatabaseSync');
    const switches = [readOnly, enableForeignKeyConstraints, enableDoubleQuotedStringLiterals].map((it) =>
      Number(Boolean(it)),
    );
    this.#opening = [require('internal/fs/arguments').toPath(path), ...switches, Number(timeout)];
    this.#settings = { allowBareNamedParameters, allowUnknownNamedParameters, readBigInts, returnArrays };
    if (open) this.open();
  }

  get #opened() {
    if (!this.isOpen) throw invalidState('database is not open');
    return this.#connection;
  }

  get isOpen() {
    return this.#connection?.isOpen ?? false;
  }

  get isTransaction() {
    return this.#opened.ask('t', ['']);
  }

  open() {
    if (this.isOpen) throw invalidState('database is already open');
    this.#connection = new Connection();
    try {
      this.#connection.ask('o', this.#opening);
    } catch (error) {
      this.#connection.close();
      throw error;
    }
  }

  close() {
    this.#opened.close();
  }

  [Symbol.dispose]() {
    this.#connection?.close();
  }

  exec(sql) {
    this.#opened.ask('x', [expectType(sql, 'string', 'sql')]);
  }

  prepare(sql) {
    return new StatementSync(this.#opened, expectType(sql, 'string', 'sql'), this.#settings);
  }

  location(name = 'main') {
    return this.#opened.ask('l', [name]) || null;
  }

  /** `answer` gets the arguments, and the call. */
  #define(name, { deterministic, directOnly, useBigIntArguments, varargs, ...others }, count, isAggregate, answer) {
    refuseOthers(others, 'a function of SQLite');
    const number =
      this.#opened.functions.push((call) =>
        answer(
          call.args.map((it) => decode(it, useBigIntArguments)),
          call,
        ),
      ) - 1;
    const flags = (deterministic ? DETERMINISTIC : 0) | (directOnly ? DIRECT_ONLY : 0);
    this.#opened.ask('u', [
      name,
      useBigIntArguments ? -number : number,
      varargs ? -1 : count,
      flags,
      Number(isAggregate),
    ]);
  }

  function(name, options, body = options) {
    expectType(body, 'function', 'function');
    this.#define(name, body === options ? {} : options, body.length, false, (args) => body(...args));
  }

  aggregate(name, { start, step, result = (total) => total, ...options }) {
    const totals = new Map();
    this.#define(
      name,
      options,
      expectType(step, 'function', 'options.step').length - 1,
      true,
      (args, { group, isLast }) => {
        const total = totals.has(group) ? totals.get(group) : typeof start === 'function' ? start() : start;
        if (!isLast) return void totals.set(group, step(total, ...args));
        totals.delete(group);
        return result(total);
      },
    );
  }
}

const { refusals } = require('internal/minor');
Object.assign(
  DatabaseSync.prototype,
  refusals('DatabaseSync', 'applyChangeset createSession', 'record changes with triggers'),
  refusals(
    'DatabaseSync',
    'enableLoadExtension loadExtension',
    'FTS5, JSON, R-trees and the maths functions are built in',
  ),
);

module.exports = { DatabaseSync, StatementSync, ...refusals('sqlite', 'backup', 'use VACUUM INTO') };

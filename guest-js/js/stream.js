const { Stream, finished, limitsOf } = require('internal/streams/base');
const { Duplex, PassThrough, Transform } = require('internal/streams/duplex');
const { Readable } = require('internal/streams/readable');
const { Writable } = require('internal/streams/writable');

const isStream = (value) => typeof value?.on === 'function';
const isStandardOutput = (stream) => !(stream instanceof Stream) && (stream.fd === 1 || stream.fd === 2);

/** Joins streams, iterables and generator functions. Calls back with an error, or with the last function's result. */
function connect(stages, { signal, end = true }, callback) {
  const streams = [];
  let [waiting, isSettled, result] = [0, false];
  function settle(error) {
    if (isSettled || (!error && --waiting > 0)) return;
    isSettled = true;
    if (error) streams.forEach((stream) => stream.destroy());
    callback(error, result);
  }
  function watch(stream, sides) {
    waiting++;
    streams.push(stream);
    finished(stream, sides, settle);
    return stream;
  }
  stages.reduce((source, stage, index) => {
    const isLast = index === stages.length - 1;
    if (source && isStream(stage)) {
      const ends = !isLast || (end && !isStandardOutput(stage));
      source.pipe(stage, { end: ends });
      return ends ? watch(stage, { readable: !isLast }) : stage;
    }
    const made = typeof stage !== 'function' ? stage : source ? stage(source, { signal }) : stage({ signal });
    if (!isLast) return watch(isStream(made) ? made : Readable.from(made), { writable: false });
    waiting++;
    const ending = made?.[Symbol.asyncIterator] ? Readable.from(made).forEach(() => {}) : Promise.resolve(made);
    return ending.then((value) => ((result = value), settle()), settle);
  }, undefined);
  signal?.addEventListener('abort', () => settle(require('internal/errors').aborted(signal)));
}

const toStages = (args) => (args.length === 1 && Array.isArray(args[0]) ? args[0] : args);

/** @param {...unknown} args stages, and then a callback */
function pipeline(...args) {
  const callback = require('internal/errors').expectType(args.pop(), 'function', 'streams[stream.length - 1]');
  connect(toStages(args), {}, callback);
  return toStages(args).at(-1);
}

const settler = (resolve, reject) => (error, value) => (error ? reject(error) : resolve(value));

const promises = {
  finished: (stream, options = {}) => new Promise((...ends) => finished(stream, options, settler(...ends))),
  pipeline(...args) {
    const options = args.at(-1)?.constructor === Object ? args.pop() : {};
    return new Promise((...ends) => connect(toStages(args), options, settler(...ends)));
  },
};

/** One stream that is written as the first stage and read as the last. */
function compose(...stages) {
  const isFed = typeof stages[0] === 'function' || typeof stages[0]?.write === 'function';
  const input = isFed && new PassThrough({ objectMode: stages[0].writableObjectMode ?? true });
  const last = stages.at(-1);
  const isSink = isStream(last) ? !last.read : last?.[Symbol.toStringTag] === 'AsyncFunction';
  const output = new PassThrough({ objectMode: last.readableObjectMode ?? true });
  const { promise: ended, resolve } = Promise.withResolvers();
  const whole = new Duplex({
    writableObjectMode: true,
    readableObjectMode: output.readableObjectMode,
    write: (chunk, encoding, callback) => input.write(chunk, callback),
    final: (callback) => (input && input.end(), isSink ? ended.then(() => callback()) : callback()),
    read: () => output.resume(),
    destroy: (error, callback) => (output.destroy(), input && input.destroy(), callback(error)),
  });
  output.on('data', (chunk) => whole.push(chunk) || output.pause()).on('end', () => whole.push(null));
  connect([input, ...stages, !isSink && output].filter(Boolean), {}, (error) =>
    error ? whole.destroy(error) : resolve(),
  );
  if (isSink) whole.resume().push(null);
  return isFed ? whole : whole.end();
}

function addAbortSignal(signal, stream) {
  signal.addEventListener('abort', () => stream.destroy(require('internal/errors').aborted(signal)));
  return stream;
}

/** For streams of the oldest kind, which only emit `data` and `end`. */
Stream.prototype.pipe = function (target, options) {
  this.on('data', (chunk) => target.write(chunk) === false && this.pause?.());
  target.on('drain', () => this.readable && this.resume?.());
  if (options?.end !== false && !isStandardOutput(target)) this.once('end', () => target.end());
  target.emit('pipe', this);
  return target;
};

Readable.prototype.wrap = function (old) {
  old.on('data', (chunk) => this.push(chunk) || old.pause?.()).on('end', () => this.push(null));
  old.on('error', (error) => this.destroy(error));
  this._read = () => old.resume?.();
  return this;
};

Duplex.from = (source) => compose(source);
Readable.prototype.compose = function (stage) {
  return compose(this, stage);
};

module.exports = Object.assign(Stream, {
  Stream,
  Readable,
  Writable,
  Duplex,
  Transform,
  PassThrough,
  addAbortSignal,
  compose,
  finished,
  getDefaultHighWaterMark: (isObjects) => limitsOf({ objectMode: isObjects }, 'readable').limit,
  isErrored: (stream) => Boolean(stream?.errored),
  isReadable: (stream) => stream?.readable ?? null,
  isWritable: (stream) => stream?.writable ?? null,
  pipeline,
  promises,
});

// The messages between a process and one that it forked: lines of JSON over a pair of pipes.

const { coded } = require('internal/errors');
const { PipeReader, PipeWriter } = require('internal/streams/descriptors');
const files = native('files');
const { addTick } = native('schedule');

/** Gives `owner` its `send` and `disconnect`, and its events. */
function connect(owner, reader, write, end) {
  let [partial, isClosed] = ['', false];
  reader.setEncoding('utf8').on('data', (text) => {
    const lines = text.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop();
    // Node's second argument is a socket that came with the message.
    for (const line of lines) addTick(() => owner.emit('message', JSON.parse(line), undefined));
  });
  function disconnect() {
    if (isClosed) return;
    [isClosed, owner.connected] = [true, false];
    end();
    addTick(() => owner.emit('disconnect'));
  }
  function send(message, ...rest) {
    if (message === undefined) throw coded(TypeError, 'ERR_MISSING_ARGS', 'The "message" argument must be specified');
    const callback = rest.find((each) => typeof each === 'function');
    const error = isClosed ? coded(Error, 'ERR_IPC_CHANNEL_CLOSED', 'Channel closed') : null;
    if (!error) write(`${JSON.stringify(message)}\n`);
    addTick(() => (callback ? callback(error) : error && owner.emit('error', error)));
    return !error;
  }
  reader.on('end', disconnect);
  Object.assign(owner, { connected: true, send, disconnect });
}

/** @returns {Promise<void>} settles once the child's last message has been read */
exports.toChild = (child, from, to) => {
  const [reader, writer] = [new PipeReader(from, true), new PipeWriter(to).on('error', () => {})];
  connect(
    child,
    reader,
    (line) => writer.write(line),
    () => writer.end(),
  );
  let isHeld = true;
  const updateRef = () => reader.destroyed || files.refDescriptor(from, isHeld);
  const read = reader._read;
  reader._read = () => (read.call(reader), isHeld || updateRef());
  child.channel = { ref: () => void ((isHeld = true), updateRef()), unref: () => void ((isHeld = false), updateRef()) };
  return new Promise((resolve) => reader.once('close', resolve));
};

/** The child writes at once, so that a message sent just before `process.exit()` arrives. */
exports.toParent = (process, from, to) => {
  const reader = new PipeReader(from, true);
  connect(
    process,
    reader,
    (line) => files.write(to, line),
    () => (reader.destroy(), files.close(to)),
  );
  // The channel keeps the child alive only while something listens to it.
  let isHeld;
  const isHeard = () => isHeld ?? process.listenerCount('message') + process.listenerCount('disconnect') > 0;
  const updateRef = () => addTick(() => reader.destroyed || files.refDescriptor(from, isHeard()));
  const read = reader._read;
  reader._read = () => (read.call(reader), updateRef());
  process.channel = { ref: () => ((isHeld = true), updateRef()), unref: () => ((isHeld = false), updateRef()) };
  process.on('newListener', updateRef).on('removeListener', updateRef);
};

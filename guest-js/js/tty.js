/** Nothing in the sandbox is a terminal. */
exports.isatty = () => false;

Object.assign(
  exports,
  require('internal/minor').refusals('tty', 'ReadStream WriteStream', 'use process.stdin and process.stdout'),
);

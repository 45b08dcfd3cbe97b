// How a script ends: with a value, with an error, or by running out of work.

const { modules } = require('internal/bootstrap');
const { printPlain } = native('bootstrap');
const system = native('system');

const MAX_SHOWN_LINE = 200;

/** Functions to call last of all. */
exports.finalizers = [];

/** No listener can exist before the script has used `process`. */
const loadedProcess = () => modules.process?.exports;

let isExiting = false;

/** @param {number} [status] @returns {never} */
exports.exit = (status) => {
  const process = loadedProcess();
  if (process && !isExiting) {
    isExiting = true;
    if (status !== undefined) process.exitCode = status;
    process.emit('exit', Number(process.exitCode ?? 0));
    status = process.exitCode;
  }
  for (const finalize of exports.finalizers.splice(0)) finalize();
  system.exit(Number(status ?? process?.exitCode ?? 0) & 255);
};

exports.beforeExit = () => {
  loadedProcess()?.emit('beforeExit', loadedProcess().exitCode ?? 0);
};

/** @param {string} name without `SIG` */
exports.signalled = (name) => {
  require('process').emit(`SIG${name}`, `SIG${name}`);
};

/** Prints what the script's body returned. @param {unknown} value */
exports.returned = (value) => {
  const keep = (key, item) => {
    if (typeof item === 'bigint') return Number.isSafeInteger(Number(item)) ? Number(item) : `${item}`;
    if (item instanceof Error) return { name: item.name, message: item.message, ...item };
    return item instanceof Map ? Object.fromEntries(item) : item instanceof Set ? [...item] : item;
  };
  const text = typeof value === 'string' ? value : JSON.stringify(value, keep);
  if (text !== undefined) printPlain(1, text);
};

/** The line that the error points at, with a caret under it. */
function excerpt(error) {
  const place = /^ {4}at (?:.*? \()?(\/.*):(\d+):(\d+)\)?$/m.exec(error.stack);
  if (!place) return '';
  const [file, column] = [place[1], Number(place[3])];
  const line = require('internal/source').lineAt(file, Number(place[2]));
  if (!line) return '';
  const start = Math.max(0, column - MAX_SHOWN_LINE / 2);
  const caret = `${line.slice(start, column - 1).replace(/[^\t]/g, ' ')}^`;
  return `${file}:${place[2]}\n${line.slice(start, start + MAX_SHOWN_LINE)}\n${caret}\n\n`;
}

function describe(error, isRejection) {
  const shown = require('internal/inspect/index').inspect(error);
  if (!(error instanceof Error)) return `Uncaught ${isRejection ? '(in promise) ' : ''}${shown}`;
  try {
    return excerpt(error) + shown;
  } catch {
    return shown;
  }
}

/** What listeners get for a rejection with something other than an error. */
function rejectionError(reason) {
  const shown = typeof reason === 'string' ? reason : require('internal/inspect/index').inspect(reason);
  const message =
    'This error originated either by throwing inside of an async function without a catch block, or by rejecting a ' +
    `promise which was not handled with .catch(). The promise rejected with the reason "${shown}".`;
  return Object.assign(new Error(message), { code: 'ERR_UNHANDLED_REJECTION', name: 'UnhandledPromiseRejection' });
}

/** @param {unknown} error @param {Promise<unknown>} [promise] the promise that it rejected */
exports.uncaught = (error, promise) => {
  const process = loadedProcess();
  let status = 1;
  try {
    if (promise && process?.emit('unhandledRejection', error, promise)) return;
    const origin = promise ? 'unhandledRejection' : 'uncaughtException';
    const thrown = promise && process && typeof error?.stack !== 'string' ? rejectionError(error) : error;
    process?.emit('uncaughtExceptionMonitor', thrown, origin);
    if (!isExiting && process?.emit('uncaughtException', thrown, origin)) return;
  } catch (thrown) {
    [error, status] = [thrown, 7];
  }
  printPlain(2, describe(error, promise !== undefined));
  exports.exit(status);
};

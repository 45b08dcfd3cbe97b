// Makes the asynchronous functions of `fs`. Files are in memory, so each does its work in a later turn of the loop.

const { addImmediate, addFileEvent } = native('schedule');

/** Lets timers and immediates that were set along with the call go first, as they would in Node. */
const afterTurn = (callback) => addImmediate(() => addFileEvent(callback));

function unlessAborted(work, args) {
  const signal = args.at(-1)?.signal;
  if (signal?.aborted) throw require('internal/errors').aborted(signal);
  return work(...args);
}

/** @param {Function} work @returns {Function} the same, taking a callback last */
exports.withCallback =
  (work, toResults = (result) => (result === undefined ? [] : [result])) =>
  (...args) => {
    const callback = args.pop();
    if (typeof callback !== 'function')
      throw require('internal/errors').invalidType('cb', 'of type function', callback);
    afterTurn(() => {
      let results;
      try {
        results = [null, ...toResults(unlessAborted(work, args), args)];
      } catch (error) {
        results = [error];
      }
      callback(...results);
    });
  };

/** @param {Function} work @returns {Function} the same, giving a promise */
exports.withPromise =
  (work) =>
  (...args) =>
    require('internal/stack').blameCaller(new Promise(afterTurn).then(() => unlessAborted(work, args)));

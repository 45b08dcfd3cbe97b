// Puts a built-in function's arguments into its errors, as V8 does. That slows the function, so it is done on request.

const watched = new Set();

/** Replaces `holder[name]`. `explain` gets an error's message and the arguments, and may give a better message. */
function wrap(holder, name, explain) {
  const original = holder[name];
  const guard = (run) => (target, first, second) => {
    try {
      return run(target, first, second);
    } catch (error) {
      const message = error instanceof Error && explain(error.message, ...(run === Reflect.apply ? second : first));
      if (message) error.message = message;
      throw error;
    }
  };
  const value = new Proxy(original, { apply: guard(Reflect.apply), construct: guard(Reflect.construct) });
  Reflect.defineProperty(holder, name, { value });
  if (original.prototype) Reflect.defineProperty(original.prototype, 'constructor', { value });
}

function explainPattern(message, pattern, flags = '') {
  if (message.startsWith('Invalid flags')) return `${message} '${flags}'`;
  let [, reason] = /^Invalid regular expression: ([^/].*)/.exec(message) ?? [];
  if (!reason) return undefined;
  const text = pattern instanceof RegExp ? pattern.source : `${pattern}`;
  // The engine has one message for each of these pairs.
  if (reason.startsWith('Unterminated') && /(?<!\\)(\\\\)*\\$/.test(text)) reason = '\\ at end of pattern';
  if (reason.startsWith('numbers out of order') && !/\{\d+,\d+\}/.test(text)) reason = 'Incomplete quantifier';
  return `Invalid regular expression: /${text}/${flags}: ${reason}`;
}

function explainBigInt(message, value) {
  if (message !== 'Cannot convert the value to a BigInt') return undefined;
  if (typeof value !== 'number') return `Cannot convert ${String(value)} to a BigInt`;
  return `The number ${value} cannot be converted to a BigInt because it is not an integer`;
}

const FUNCTIONS = {
  RegExp: [globalThis, explainPattern],
  BigInt: [globalThis, explainBigInt],
  repeat: [String.prototype, (message, count) => message === 'Invalid count value' && `${message}: ${count}`],
};

/** @param {keyof FUNCTIONS} name */
exports.watch = (name) => {
  const [holder, explain] = FUNCTIONS[name];
  if (!watched.has(name) && typeof holder[name] === 'function') wrap(holder, name, explain);
  watched.add(name);
};

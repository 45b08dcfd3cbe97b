// Starts a child process with the descriptors that it should have.

const { modules } = require('internal/bootstrap');
const children = native('children');
const { close } = native('files');

function environment(env = modules.process?.exports.env) {
  return env
    ? Object.entries(env)
        .filter(([, value]) => value !== undefined)
        .map(([name, value]) => [name, `${value}`])
    : undefined;
}

/**
 * Each of `stdio` is `'pipe'`, `'ignore'`, `'inherit'`, a descriptor, or `{ input }`. The child reads pipes 0 and 3.
 * @param {string[]} args @param {{ env?: object, cwd?: string }} options @param {unknown[]} stdio
 * @returns {{ pid: number, pipes: (number | undefined)[] }} our ends of the pipes, which the caller closes
 */
function launch(args, { env, cwd }, stdio) {
  const [pipes, lent] = [[], []];
  const lend = (descriptor) => lent[lent.push(descriptor) - 1];
  try {
    const descriptors = stdio.map((kind, index) => {
      if (kind === 'ignore') return undefined;
      if (kind === 'inherit') return index;
      if (kind !== 'pipe') return typeof kind === 'number' ? kind : lend(children.inputFrom(kind.input));
      const [reader, writer] = children.pipe();
      const isInput = index === 0 || index === 3;
      pipes[index] = isInput ? writer : reader;
      return lend(isInput ? reader : writer);
    });
    const directory = cwd ? require('internal/fs/arguments').toPath(cwd) : undefined;
    return { pid: children.spawn(args, environment(env), directory, descriptors), pipes };
  } catch (error) {
    pipes.forEach((descriptor) => close(descriptor));
    throw error;
  } finally {
    lent.forEach((descriptor) => close(descriptor));
  }
}

/** Runs a child to its end. `gather` is the native `gather` or `gatherSync`. */
function run(gather, args, options, stdio) {
  const { pid, pipes } = launch(args, options, stdio);
  try {
    return [pid, gather(pid, pipes[1], pipes[2], options.timeout || undefined, options.maxBuffer, options.killSignal)];
  } finally {
    pipes.forEach((descriptor) => close(descriptor));
  }
}

module.exports = { launch, run };

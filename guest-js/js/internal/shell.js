// The global `shell`.

const { run } = require('internal/launch');
const { gather } = native('children');
const { decode } = native('codecs');

const FAILURES = { ETIMEDOUT: 'ran past its timeout', ENOBUFS: 'printed more than the memory limit allows' };

/**
 * @param {string} command
 * @param {{ cwd?: string, env?: object, input?: string | Uint8Array, timeout?: number }} [options]
 * @returns {Promise<{ stdout: string, stderr: string, exitCode: number }>}
 */
async function shell(command, { cwd, env, input = '', timeout } = {}) {
  if (typeof command !== 'string') throw require('internal/errors').invalidType('command', 'of type string', command);
  const options = { cwd, env: env && { ...require('process').env, ...env }, timeout };
  const [, ending] = run(gather, ['/bin/bash', '-c', command], options, [{ input }, 'pipe', 'pipe']);
  const { outputs, exitCode, failure } = await ending;
  const result = { stdout: decode(outputs[0], 'utf8'), stderr: decode(outputs[1], 'utf8'), exitCode };
  if (!failure) return result;
  throw Object.assign(new Error(`Command ${FAILURES[failure]}, and was stopped: ${command}`), { code: failure });
}

shell.exec = (command, options) => shell(command, options);

/** Gives standard output, and throws unless the status is 0. @param {string} command @param {object} [options] */
shell.run = (command, options) => require('internal/stack').blameCaller(runChecked(command, options));

async function runChecked(command, options) {
  const result = await shell(command, options);
  if (result.exitCode === 0) return result.stdout;
  throw Object.assign(
    new Error(`Command failed (exit ${result.exitCode}): ${result.stderr.trim() || command}`),
    result,
  );
}

module.exports = shell;

// Where Amla's JavaScript globals differ from Wardian's.
(() => {
  const plain = (value, parents = []) => {
    if (typeof value === 'bigint') return `${value}`;
    if (typeof value !== 'object' || value === null) return value;
    if (parents.includes(value)) return '[Circular]';
    if (value instanceof Error) return `${value}`;
    if (typeof value.toJSON === 'function') return value.toJSON();
    const inner = (item) => plain(item, [...parents, value]);
    if (Array.isArray(value) || value instanceof Set) return Array.from(value, inner);
    const entries = value instanceof Map ? [...value] : Object.entries(value);
    return Object.fromEntries(entries.map(([key, item]) => [key, inner(item)]));
  };
  const show = (value) =>
    typeof value === 'object' && !(value instanceof Error) ? JSON.stringify(plain(value)) : String(value);
  for (const name of ['log', 'info', 'debug', 'warn', 'error']) {
    const write = console[name];
    console[name] = (...values) => write(values.map(show).join(' '));
  }

  // Loading a global takes time, so it is wrapped when a script first names it.
  const wrap = (name, change) => {
    const set = (value) => Object.defineProperty(globalThis, name, { value, configurable: true, writable: true })[name];
    const get = () => delete globalThis[name] && set(change(globalThis[name]));
    Object.defineProperty(globalThis, name, { get, set, configurable: true });
  };

  wrap('fs', (files) => {
    const nothing = (name) => (...args) => files[name](...args)?.then(() => null);
    const stat = async (path) => {
      const found = await files.stat(path);
      const [isFile, isDirectory, isSymbolicLink] = [found.isFile(), found.isDirectory(), found.isSymbolicLink()];
      return { size: found.size, isFile, isDirectory, isSymbolicLink, modifiedAt: found.mtimeMs };
    };
    const changed = { stat, mkdir: nothing('mkdir'), unlink: nothing('unlink'), writeFile: nothing('writeFile') };
    return Object.create(files, Object.getOwnPropertyDescriptors(changed));
  });

  wrap('shell', (shell) => {
    const exec = async (...args) => {
      const result = await shell(...args);
      if (result.exitCode === 127 && result.stderr.includes('not found')) throw new Error(result.stderr.trim());
      return result;
    };
    return Object.assign(exec, { exec, run: shell.run });
  });
})();

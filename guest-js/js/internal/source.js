// The line of a script that an error shows.

const engine = native('engine');

/** Empty if it cannot be read. @param {string} file @param {number} number counted from 1 @returns {string} */
exports.lineAt = (file, number) => {
  try {
    const source = file === engine.mainScript().file ? engine.mainSource() : require('fs').readFileSync(file, 'utf8');
    return source.split(/\r?\n/, number)[number - 1] ?? '';
  } catch {
    return '';
  }
};

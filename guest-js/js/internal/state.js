// The global `state`, whose JSON lasts from run to run.

const { loadState, saveState, expectExitWork } = native('system');

function save() {
  try {
    saveState(JSON.stringify(globalThis.state) ?? '');
  } catch (error) {
    throw new TypeError(`state must be JSON, so this run's changes to it are lost: ${error.message}`);
  }
}

exports.load = () => {
  expectExitWork();
  require('internal/exit').finalizers.push(save);
  const json = loadState() || '{}';
  return /[\d.]{16}/.test(json) ? require('internal/exact').parseSaved(json) : JSON.parse(json);
};

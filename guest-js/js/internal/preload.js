// What is loaded before any process starts. None of these may look at the process as it loads.

const COMMON = [
  'buffer',
  'events',
  'fs',
  'fs/promises',
  'path',
  'timers',
  'util',
  'internal/console',
  'internal/exit',
  'internal/fs/global',
  'internal/globals',
  'internal/main',
  'internal/modules/commonjs',
  'internal/modules/esm',
  'internal/shell',
  'internal/stack',
  'internal/tools',
  'internal/wording',
];

exports.loadCommonModules = () => COMMON.forEach((name) => require(name));

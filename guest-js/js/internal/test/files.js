// The files that `node --test` runs.

const fs = require('fs');
const { normalize, resolve } = require('path');

const TEST_FILE = /(^|\/)(test\/.*|test|test-[^/]*|[^/]*[._-]test)\.[cm]?[jt]s$/;
const WILDCARD = /[*?[{]/;

function* filesBelow(directory) {
  for (const entry of fs.readdirSync(directory, { withFileTypes: true })) {
    const path = `${directory}/${entry.name}`;
    if (!entry.isDirectory()) yield path;
    else if (entry.name !== 'node_modules') yield* filesBelow(path);
  }
}

function expand(operand) {
  if (fs.existsSync(operand)) {
    const isTest = (file) => TEST_FILE.test(file) && !/\.d\.[cm]?ts$/.test(file);
    return fs.statSync(operand).isDirectory() ? [...filesBelow(operand)].filter(isTest).sort() : [operand];
  }
  const segments = normalize(operand).split('/');
  const root =
    segments
      .slice(
        0,
        segments.findIndex((segment) => WILDCARD.test(segment)),
      )
      .join('/') || '.';
  const fits = (file) => require('internal/glob').matchesGlob(normalize(file), normalize(operand));
  const found = WILDCARD.test(operand) && fs.existsSync(root) ? [...filesBelow(root)].filter(fits).sort() : [];
  if (found.length > 0) return found;
  console.error(`Could not find '${resolve(operand)}'`);
  require('process').exit(1);
}

/** @param {string[]} operands files, directories to search, and globs */
exports.findFiles = (operands) => [
  ...new Set((operands.length > 0 ? operands : ['.']).flatMap(expand).map((file) => resolve(file))),
];

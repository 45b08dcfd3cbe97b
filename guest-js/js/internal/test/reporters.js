// The ways that `node:test` reports. Each takes a function that writes text.

const indent = (text, margin) => text.replace(/^/gm, margin);
const stackOf = ({ error }) => `${error?.stack ?? error}`;
const directiveOf = ({ skip, todo }) => (skip ? ['SKIP', skip] : todo ? ['TODO', todo] : []);
const isFailed = (test) => test.failure && !test.options.todo;
const isOwnFailure = (test) => isFailed(test) && !test.failure.isOfChildren;

function tap(write) {
  const line = (test, text) => write(`${indent(text, '    '.repeat(test.depth))}\n`);
  write('TAP version 13\n');
  return {
    start: (test) => line(test, `# Subtest: ${test.name}`),
    diagnostic: (test, message) => line(test, `# ${message}`),
    end(test) {
      if (test.children.length > 0) line(test, `    1..${test.children.length}`);
      const [directive, reason] = directiveOf(test.options);
      const note = directive ? ` # ${directive}${reason === true ? '' : ` ${reason}`}` : '';
      line(test, `${test.failure ? 'not ok' : 'ok'} ${test.number} - ${test.name}${note}`);
      if (test.failure) line(test, indent(`---\n${stackOf(test.failure)}\n...`, '  '));
    },
    finish: (root, counts) => write(`1..${root.children.length}\n${counts.map((count) => `# ${count}\n`).join('')}`),
  };
}

function titleOf(test) {
  const [directive, reason] = directiveOf(test.options);
  const mark = test.options.skip ? '﹣' : test.failure ? '✖' : '✔';
  return `${mark} ${test.name} (${test.duration}ms)${directive ? ` # ${reason === true ? directive : reason}` : ''}`;
}

const failuresIn = (test) => [...test.children.flatMap(failuresIn), ...(isOwnFailure(test) ? [test] : [])];
const explain = (test) => `${titleOf(test)}\n${indent(stackOf(test.failure), '  ')}\n`;

function spec(write) {
  const line = (test, text) => write(`${indent(text, '  '.repeat(test.depth))}\n`);
  return {
    start: (test) => test.number === 1 && test.depth > 0 && line(test.parent, `▶ ${test.parent.name}`),
    diagnostic: (test, message) => line(test, `ℹ ${message}`),
    end: (test) => line(test, titleOf(test)),
    finish(root, counts) {
      write(counts.map((count) => `ℹ ${count}\n`).join(''));
      if (failuresIn(root).length > 0) write(`\n✖ failing tests:\n\n${failuresIn(root).map(explain).join('\n')}`);
    },
  };
}

const DOTS_IN_LINE = 20;

function dot(write) {
  let count = 0;
  return {
    end: (test) => write((test.failure ? 'X' : '.') + (++count % DOTS_IN_LINE === 0 ? '\n' : '')),
    finish: (root) =>
      write(failuresIn(root).length > 0 ? `\n\nFailed tests:\n\n${failuresIn(root).map(explain).join('')}` : '\n'),
  };
}

function junit(write) {
  const escape = (text) => `${text}`.replace(/[&<"]/g, (mark) => ({ '&': '&amp;', '<': '&lt;', '"': '&quot;' })[mark]);
  function element(test) {
    const { name, duration, children, failure, options } = test;
    const [margin, attributes] = [
      '\t'.repeat(test.depth + 1),
      `name="${escape(name)}" time="${(duration / 1000).toFixed(6)}"`,
    ];
    if (children.length > 0) {
      const skipped = children.filter((child) => directiveOf(child.options)[0]).length;
      const totals = `tests="${children.length}" failures="${children.filter(isFailed).length}" skipped="${skipped}"`;
      return `${margin}<testsuite ${attributes} disabled="0" errors="0" ${totals}>\n${children.map(element).join('')}${margin}</testsuite>\n`;
    }
    const [directive, reason] = directiveOf(options);
    const inner = directive
      ? `<skipped type="${options.skip ? 'skipped' : 'todo'}" message="${escape(reason)}"/>`
      : failure &&
        `<failure type="testCodeFailure" message="${escape(failure.error?.message)}">${escape(stackOf(failure))}</failure>`;
    return `${margin}<testcase ${attributes} classname="test"${inner ? `>\n${margin}\t${inner}\n${margin}</testcase>` : '/>'}\n`;
  }
  return {
    finish(root, counts) {
      const inside = [...root.children.map(element), ...counts.map((count) => `\t<!-- ${count} -->\n`)];
      write(`<?xml version="1.0" encoding="utf-8"?>\n<testsuites>\n${inside.join('')}</testsuites>\n`);
    },
  };
}

const REPORTERS = { __proto__: null, tap, spec, dot, junit };

function writerTo(destination = 'stdout') {
  const descriptor =
    destination === 'stdout' ? 1 : destination === 'stderr' ? 2 : require('fs').openSync(destination, 'w');
  return (text) => void native('files').write(descriptor, text);
}

/** @param {string[]} names @param {string[]} destinations @returns {(event: string, ...facts: unknown[]) => void} */
exports.openReporters = (names, destinations) => {
  const { coded, unsupported } = require('internal/errors');
  if (names.length !== destinations.length && (names.length > 1 || destinations.length > 0))
    throw coded(
      TypeError,
      'ERR_INVALID_ARG_VALUE',
      "--test-reporter must match the number of specified '--test-reporter-destination'",
    );
  const reporters = names.map((name, index) => {
    if (!REPORTERS[name])
      throw unsupported(`The test reporter ${name}`, `use one of ${Object.keys(REPORTERS).join(', ')}`);
    return REPORTERS[name](writerTo(destinations[index]));
  });
  return (event, ...facts) => reporters.forEach((reporter) => reporter[event]?.(...facts));
};

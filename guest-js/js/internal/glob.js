// `path.matchesGlob`. A wildcard does not match a leading dot.

const { expectType, unsupported } = require('internal/errors');

function expandBraces(pattern) {
  const found = /\{([^{}]*,[^{}]*)\}/.exec(pattern);
  if (!found) return [pattern];
  const [before, after] = [pattern.slice(0, found.index), pattern.slice(found.index + found[0].length)];
  return found[1].split(',').flatMap((choice) => expandBraces(before + choice + after));
}

exports.expandBraces = expandBraces;

function segmentSource(segment, isLast) {
  if (segment === '**') return isLast ? '(?:(?!\\.)[^/]*(?:/|$))+' : '(?:(?!\\.)[^/]*/)*';
  const source = segment.replace(/\*+|\[[!^]?[^\]]+\]|[^\w]/g, (token) => {
    if (token[0] === '*') return '[^/]*';
    if (token === '?') return '[^/]';
    return token.length > 1 ? `(?!/)${token.replace('[!', '[^')}` : RegExp.escape(token);
  });
  return (/^(\*|\?|\[(?!\.\]))/.test(segment) ? '(?=[^./])' : '') + source + (isLast ? '/?' : '/');
}

/** @param {string} path @param {string} pattern */
exports.matchesGlob = (path, pattern) => {
  expectType(path, 'string', 'path');
  if (/[?*+@!]\(|\[:|\{\w+\.\./.test(expectType(pattern, 'string', 'pattern')))
    throw unsupported('This kind of glob', 'use *, **, ?, [a-z] and {a,b}, or a RegExp');
  return expandBraces(pattern.replaceAll('\\', '/')).some((choice) => {
    const sources = choice.split(/\/+/).map((segment, index, all) => segmentSource(segment, index === all.length - 1));
    return new RegExp(`^${sources.join('')}$`).test(path.replace(/\/+/g, '/'));
  });
};

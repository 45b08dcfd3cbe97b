// Turns the engine's error messages into V8's. Those that name an operand are made in `quickjs/messages.c`.

const INVALID_PATTERN = 'Invalid regular expression: ';

const GENERAL = [
  [/^cannot read property 'Symbol.iterator' of (null|undefined)$/, '$1 is not iterable'],
  [/^cannot read property '(.*)' of (null|undefined)$/s, "Cannot read properties of $2 (reading '$1')"],
  [/^cannot read property of (null|undefined)$/, 'Cannot read properties of $1'],
  [/^cannot set property '(.*)' of (null|undefined)$/s, "Cannot set properties of $2 (setting '$1')"],
  [
    /^this is not initialized$/,
    "Must call super constructor in derived class before accessing 'this' or returning from derived constructor",
  ],
  [/^(\S+) is not initialized$/, "Cannot access '$1' before initialization"],
  [/^circular reference$/, 'Converting circular structure to JSON'],
  [/^BigInt are forbidden in JSON.stringify$/, 'Do not know how to serialize a BigInt'],
  [/^cannot convert (BigInt to number|to BigInt)$/i, 'Cannot mix BigInt and other types, use explicit conversions'],
  [/^bigint argument with unary \+$/, 'Cannot convert a BigInt value to a number'],
  [/^cannot convert to object$/i, 'Cannot convert undefined or null to object'],
  [/^cannot convert symbol to (string|number)$/, 'Cannot convert a Symbol value to a $1'],
  [/^invalid array length$/, 'Invalid array length'],
  [/^invalid array index: /, 'Invalid index : '],
  [/^Date value is NaN$/, 'Invalid time value'],
  [/^toPrimitive$/, 'Cannot convert object to primitive value'],
  [/^'(.*)' is read-only$/, "Cannot assign to read only property '$1' of object"],
  [
    /^too many arguments in function call.*/,
    'A call takes at most 65535 arguments here; use a loop or reduce() in place of the spread',
  ],
  [/^object is not extensible$/, 'Cannot add property, object is not extensible'],
  [/^no setter for property$/, 'Cannot set property which has only a getter'],
  [/^empty array$/, 'Reduce of empty array with no initial value'],
  [/^(BigInt )?division by zero$/, 'Division by zero'],
  [/^(malformed UTF-8|expecting hex digit|expecting %)$/, 'URI malformed'],
  [/^string too long$|^invalid string length$/, 'Invalid string length'],
  [/^invalid 'in' operand$/, "Cannot use 'in' operator to search in a value that is not an object"],
  [/^invalid 'instanceof' right operand$/, "Right-hand side of 'instanceof' is not callable"],
  [/^parent class must be constructor$/, 'Class extends value is not a constructor or null'],
  [/^invalid value used as WeakMap key$/, 'Invalid value used as weak map key'],
  [/^invalid value used as WeakSet key$/, 'Invalid value used in weak set'],
  [
    /^private class field '(.*)' does not exist$/,
    'Cannot read private member $1 from an object whose class did not declare it',
  ],
  [/^bad normalization form$/, 'The normalization form should be one of NFC, NFD, NFKC, NFKD.'],
];

const SYNTAX = [
  [/^unexpected token in expression: ''$/, 'Unexpected end of input'],
  [
    /^(unexpected (end of (string|comment)|character|token in expression: '[@#\\]')|invalid number literal)$/,
    'Invalid or unexpected token',
  ],
  [/^unexpected token in expression: ('.*')$/, 'Unexpected token $1'],
  [/^unsupported keyword: (\w+)$/, "Unexpected token '$1'"],
  [/^unexpected line terminator in regexp$/, `${INVALID_PATTERN}missing /`],
  [/^missing initializer for (const )?variable$/, 'Missing initializer in const declaration'],
  [/^invalid assignment left-hand side$/, 'Invalid left-hand side in assignment'],
  [/^break must be inside loop or switch$/, 'Illegal break statement'],
  [/^continue must be inside loop$/, 'Illegal continue statement: no surrounding iteration statement'],
  [/^function name expected$/, 'Function statements require a function name'],
  [/^expecting catch or finally$/, 'Missing catch or finally after try'],
  [/^undefined private field ('.*')$/, 'Private field $1 must be declared in an enclosing class'],
];

/** These match `FUNCTION: MESSAGE`, for the built-in function that threw. */
const BY_FUNCTION = [
  [/^toFixed: invalid number of digits$/, 'toFixed() digits argument must be between 0 and 100'],
  [/^toExponential: invalid number of digits$/, 'toExponential() argument must be between 0 and 100'],
  [/^toPrecision: invalid number of digits$/, 'toPrecision() argument must be between 1 and 100'],
  [/^(\w+): regexp must have the 'g' flag$/, 'String.prototype.$1 called with a non-global RegExp argument'],
  [/^(\w+): regexp not supported$/, 'First argument to String.prototype.$1 must not be a regular expression'],
  [/^(sort|toSorted): .*not a function$/, 'The comparison function must be either a function or undefined'],
  [/^(Map|WeakMap|fromEntries): not an object$/, 'Iterator value is not an entry object'],
  [/^(\w+): must be called with new$/, "Constructor $1 requires 'new'"],
  [/^[gs]et\w+\d: out of bound$/, 'Offset is outside the bounds of the DataView'],
  [/^\w+: cannot convert BigInt to number$/i, 'Cannot convert a BigInt value to a number'],
];

const PATTERNS = [
  ["expecting '\\)'", 'Unterminated group'],
  ['extraneous characters', "Unmatched ')'"],
  ['unexpected end', 'Unterminated character class'],
  ['nothing to repeat', 'Nothing to repeat'],
  ['invalid class range', 'Range out of order in character class'],
  ['invalid repetition count', 'numbers out of order in {} quantifier'],
  ['invalid group name', 'Invalid capture group name'],
  ["(invalid group|expecting ':')", 'Invalid group'],
  ['duplicate group name', 'Duplicate capture group name'],
  ['group name not defined', 'Invalid named capture referenced'],
  ['unknown unicode', 'Invalid property name'],
  ['(invalid (decimal )?escape|back reference)', 'Invalid escape'],
  ['syntax error', 'Lone quantifier brackets'],
].map(([start, reason]) => [new RegExp(`^(${INVALID_PATTERN}.*/[a-z]*: )${start}.*$`, 's'), `$1${reason}`]);

function translate(rules, text) {
  const rule = rules.find(([pattern]) => pattern.test(text));
  return rule && text.replace(...rule);
}

/** @param {string} message one of the engine's own @param {object} [site] the innermost call @returns {string} */
exports.reword = (message, site, isSyntax) => {
  if (isSyntax) return translate(SYNTAX, message) ?? translate(PATTERNS, message) ?? message;
  const name = site?.getFunctionName() ?? '';
  if (message === "class constructors must be invoked with 'new'")
    return `Class constructor ${name} cannot be invoked without 'new'`;
  return (
    (site?.isNative() && translate(BY_FUNCTION, `${name}: ${message}`)) || (translate(GENERAL, message) ?? message)
  );
};

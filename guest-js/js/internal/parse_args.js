// `util.parseArgs`.

const { coded } = require('internal/errors');

/** @returns {object[]} tokens, as Node describes them */
function tokenize(args, options) {
  const longName = (letter) => Object.keys(options).find((name) => options[name].short === letter) ?? letter;
  const tokens = [];
  let index = 0;

  function option(name, rawName, inline) {
    const token = {
      kind: 'option',
      name,
      rawName,
      index,
      value: inline,
      inlineValue: inline === undefined ? undefined : true,
    };
    if (inline === undefined && options[name]?.type === 'string' && index + 1 < args.length) {
      Object.assign(token, { value: args[++index], inlineValue: false });
    }
    tokens.push(token);
  }

  function shortOptions(letters) {
    for (let at = 0; at < letters.length; at++) {
      const name = longName(letters[at]);
      const inline = options[name]?.type === 'string' ? letters.slice(at + 1) || undefined : undefined;
      option(name, `-${letters[at]}`, inline);
      if (inline) break;
    }
  }

  for (let hasEnded = false; index < args.length; index++) {
    const arg = args[index];
    const long = /^--([^=]+)(?:=(.*))?$/s.exec(arg);
    if (hasEnded || !/^-./s.test(arg)) tokens.push({ kind: 'positional', index, value: arg });
    else if (arg === '--') hasEnded = tokens.push({ kind: 'option-terminator', index }) > 0;
    else if (long) option(long[1], `--${long[1]}`, long[2]);
    else shortOptions(arg.slice(1));
  }
  return tokens;
}

function validate({ name, rawName, value, inlineValue }, option, allowPositionals) {
  if (!option) {
    const hint = `. To specify a positional argument starting with a '-', place it at the end of the command after '--', as in '-- "${rawName}"`;
    throw coded(
      TypeError,
      'ERR_PARSE_ARGS_UNKNOWN_OPTION',
      `Unknown option '${rawName}'${allowPositionals ? hint : ''}`,
    );
  }
  const invalid = (message) => coded(TypeError, 'ERR_PARSE_ARGS_INVALID_OPTION_VALUE', message);
  const spelling = `${option.short ? `-${option.short}, ` : ''}--${name}`;
  if (option.type === 'boolean' && value !== undefined) throw invalid(`Option '${spelling}' does not take an argument`);
  if (option.type === 'string' && value === undefined) throw invalid(`Option '${spelling} <value>' argument missing`);
  if (inlineValue === false && /^-./.test(value)) {
    throw invalid(
      `Option '${rawName}' argument is ambiguous.\nTo give a value that starts with a dash, use '--${name}=-XYZ'.`,
    );
  }
}

function defaultArgs() {
  return require('process').argv.slice(native('engine').mainScript().file.endsWith('/[eval]') ? 1 : 2);
}

/** @param {{ args?: string[], options?: object, strict?: boolean, allowPositionals?: boolean, tokens?: boolean }} [config] */
exports.parseArgs = (config = {}) => {
  const { args = defaultArgs(), strict = true, allowPositionals = !strict, allowNegative } = config;
  const [options, values, positionals] = [{ __proto__: null, ...config.options }, { __proto__: null }, []];
  const tokens = tokenize(args, options);
  for (const token of tokens) {
    if (token.kind === 'positional' && !allowPositionals) {
      const message = `Unexpected argument '${token.value}'. This command does not take positional arguments`;
      throw coded(TypeError, 'ERR_PARSE_ARGS_UNEXPECTED_POSITIONAL', message);
    }
    if (token.kind === 'positional') positionals.push(token.value);
    if (token.kind !== 'option') continue;
    const isNegated = Boolean(allowNegative) && token.name.startsWith('no-') && !options[token.name];
    if (isNegated) token.name = token.name.slice(3);
    if (strict) validate(token, options[token.name], allowPositionals);
    if (options[token.name]?.multiple) (values[token.name] ??= []).push(token.value ?? !isNegated);
    else values[token.name] = token.value ?? !isNegated;
  }
  for (const name in options) if (options[name].default !== undefined) values[name] ??= options[name].default;
  return config.tokens ? { values, positionals, tokens } : { values, positionals };
};

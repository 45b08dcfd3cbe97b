// One real job for each package. `node jobs.mjs NAME` does it in the working directory, and prints what came of it.
// `cargo xtask npm` compares that between Node and the sandbox.

import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';

const require = createRequire(import.meta.url);
const HERE = dirname(fileURLToPath(import.meta.url));

const ORDERS = [
  { id: 1, customer: 'Ada', cents: 1250, tags: ['new', 'gift'] },
  { id: 2, customer: 'Bo, Jr.', cents: 99, tags: [] },
  { id: 3, customer: 'Ada', cents: 40000, tags: ['bulk'] },
];
const CSV = 'id,customer,cents\n1,Ada,1250\n2,"Bo, Jr.",99\n';
const HTML = '<ul id="menu"><li class="on"><a href="/a?x=1&amp;y=2">Tea</a></li><li>Caf&eacute; <b>noir</b></li></ul>';
const MARKDOWN =
  '# Plan\n\nShip *soon*, see [docs](https://example.com).\n\n- one\n- `two`\n\n| a | b |\n|---|---|\n| 1 | 2 |\n';
const XML = '<shop open="yes"><item id="1">Tea &amp; cake</item><item id="2">Jam</item></shop>';
const CODE = 'const total = (rows) => rows.reduce((sum, { cents = 0 }) => sum + cents, 0); console.log(`${total([])}`)';
const CSS = 'a { color: #ff0000; margin: 0px } @media (min-width: 40em) { a:hover > b { color: blue } }';
const INSTANT = '2024-03-10T06:30:00Z';

function tree() {
  fs.mkdirSync('src/deep', { recursive: true });
  for (const name of ['src/a.js', 'src/b.txt', 'src/deep/c.js']) fs.writeFileSync(name, `// ${name}\n`.repeat(500));
}

const listing = (directory) => fs.readdirSync(directory, { recursive: true }).sort();

/** The status and the output of a package's command. */
function command(file, ...args) {
  try {
    return [0, execFileSync(process.execPath, [`${HERE}/node_modules/${file}`, ...args], { encoding: 'utf8' })];
  } catch (error) {
    return [error.status, error.stdout];
  }
}

/** Each is given the package's default export, or else all of its exports. */
const JOBS = {
  '@babel/core': (babel) => {
    const rename = () => ({ visitor: { Program: (path) => path.scope.rename('total', 'sum2') } });
    return babel.transformSync(CODE, { plugins: [rename], configFile: false }).code;
  },
  '@babel/parser': (parser) =>
    parser.parse('let a: Map<string, 1> = <b/>', { plugins: ['typescript', 'jsx'] }).program.body,
  acorn: (acorn) => acorn.parse(fs.readFileSync(require.resolve('acorn'), 'utf8'), { ecmaVersion: 2022 }).end,
  'adm-zip': (Zip) => {
    const zip = new Zip();
    zip.addFile('docs/a.csv', Buffer.from(CSV.repeat(50)));
    zip.writeZip('a.zip');
    return new Zip('a.zip').readAsText('docs/a.csv').length;
  },
  ajv: (Ajv) => {
    const check = new Ajv({ allErrors: true }).compile({
      type: 'array',
      items: { type: 'object', properties: { cents: { type: 'integer', maximum: 5000 } } },
    });
    return [check(ORDERS), check.errors];
  },
  archiver: async (archiver) => {
    tree();
    const archive = archiver('zip');
    await Promise.all([pipeline(archive, fs.createWriteStream('a.zip')), archive.directory('src', 'src').finalize()]);
    return new (require('adm-zip'))('a.zip')
      .getEntries()
      .map((entry) => [entry.entryName, entry.getData().length])
      .sort();
  },
  async: (async) => async.mapLimit(ORDERS, 2, (order, done) => setTimeout(done, 3, null, order.cents * 2)),
  axios: async (axios) => {
    const client = axios.create({ baseURL: process.env.ECHO_URL, proxy: false });
    const { status, data } = await client.post('/orders', ORDERS[0], { params: { dry: true } });
    return [status, data, await client.get('/missing').catch((error) => error.message)];
  },
  bcryptjs: (bcrypt) => bcrypt.hashSync('hunter2', '$2a$04$abcdefghijklmnopqrstuu'),
  'big.js': (Big) => new Big('0.1').plus('0.2').div(7).toFixed(18),
  'bignumber.js': (Big) => new Big(2).pow(200).sqrt().toFormat(),
  bluebird: (Bluebird) => Bluebird.map(ORDERS, (order) => Bluebird.delay(2, order.id), { concurrency: 2 }),
  chai: ({ expect }) =>
    Promise.resolve()
      .then(() => expect(ORDERS[0]).to.deep.include({ id: 2 }))
      .catch((error) => error.message),
  chalk: async () => new (await import('chalk')).Chalk({ level: 2 }).bold.hex('#ff8800')('warm'),
  'change-case': (cases) => [cases.camelCase('order line_id'), cases.kebabCase('XMLHttpRequest')],
  cheerio: (cheerio) =>
    cheerio
      .load(HTML)('li')
      .map((_, item) => cheerio.load(item).text())
      .get(),
  'cli-table3': (Table) =>
    Object.assign(new Table({ head: ['id', '名前'], style: { head: [], border: [] } }), {
      0: [1, 'Ada'],
      length: 1,
    }).toString(),
  commander: ({ Command }) =>
    new Command()
      .option('-n, --count <n>', 'how many', Number)
      .option('--no-color')
      .parse(['-n3', '--no-color'], { from: 'user' })
      .opts(),
  'cron-parser': (cron) =>
    cron.CronExpressionParser.parse('15 9 * * 1-5', { currentDate: INSTANT, tz: 'Europe/Paris' })
      .take(3)
      .map((it) => it.toISOString()),
  'crypto-js': (C) => [
    C.SHA256(CSV).toString(),
    C.AES.decrypt(C.AES.encrypt(CSV, 'key').toString(), 'key').toString(C.enc.Utf8),
  ],
  'csv-parse': ({ parse }) =>
    Readable.from([CSV])
      .pipe(parse({ columns: true, cast: true }))
      .toArray(),
  'csv-stringify': ({ stringify }) => text(stringify(ORDERS, { header: true })),
  'd3-array': (d3) => [
    d3.rollups(
      ORDERS,
      (all) => d3.sum(all, (it) => it.cents),
      (it) => it.customer,
    ),
    d3.ticks(0, 1, 5),
  ],
  'date-fns': (dates) => dates.format(dates.addBusinessDays(dates.parseISO(INSTANT), 12), 'EEEE do MMMM yyyy'),
  dayjs: (dayjs) => {
    for (const name of ['utc', 'timezone']) dayjs.extend(require(`dayjs/plugin/${name}`));
    return dayjs(INSTANT).tz('Asia/Tokyo').format();
  },
  debug: (debug) => {
    const [lines, log] = [[], debug('shop:orders')];
    debug.enable('shop:*');
    Object.assign(log, { log: (line) => lines.push(line.replace(/^\S+/, '')), useColors: false })('saw %o', ORDERS[0]);
    return lines;
  },
  'decimal.js': (Decimal) => new Decimal(2).ln().toString(),
  deepmerge: (merge) => merge(ORDERS[0], ORDERS[2]),
  diff: (diff) => diff.createPatch('a.csv', CSV, CSV.replace('Ada', 'Eve')),
  dotenv: (dotenv) => (
    fs.writeFileSync('.env', 'A=1\nB="two\\nlines" # note\n'),
    dotenv.config({ quiet: true }).parsed
  ),
  ejs: (ejs) => ejs.render('<% for (const o of orders) { %><%= o.customer %> & <% } %>', { orders: ORDERS }),
  eslint: () => {
    fs.writeFileSync('eslint.config.mjs', 'export default [{ rules: { "no-unused-vars": "error", eqeqeq: "warn" } }]');
    fs.writeFileSync('a.js', 'const a = 1, b = 2;\nif (b == 3) console.log(b);\n');
    const [status, output] = command('eslint/bin/eslint.js', 'a.js');
    return [status, output.replaceAll(process.cwd(), '')];
  },
  eventemitter3: (Emitter) => new Promise((resolve) => new Emitter().once('paid', resolve).emit('paid', ORDERS[1])),
  exceljs: async ({ Workbook }) => {
    const book = new Workbook();
    book.addWorksheet('Orders').addRows(ORDERS.map(({ id, customer }) => [id, customer, new Date(INSTANT)]));
    await book.xlsx.writeFile('a.xlsx');
    return (await new Workbook().xlsx.readFile('a.xlsx')).getWorksheet('Orders').getSheetValues();
  },
  'fast-glob': async (glob) => (tree(), (await glob('src/**/*.js')).sort()),
  'fast-xml-parser': ({ XMLParser }) => new XMLParser({ ignoreAttributes: false }).parse(XML),
  fflate: (fflate) => fflate.strFromU8(fflate.unzipSync(fflate.zipSync({ a: fflate.strToU8(CSV) })).a),
  'form-data': (FormData) => {
    const form = new FormData();
    form.setBoundary('edge');
    form.append('file', Buffer.from(CSV), 'a.csv');
    return text(form.pipe(new (require('stream').PassThrough)()));
  },
  'fs-extra': async (extra) => {
    await extra.outputJson('a/b/orders.json', ORDERS);
    await extra.copy('a', 'c');
    await extra.move('c/b', 'd');
    await extra.remove('a');
    return [listing('.'), await extra.readJson('d/orders.json')];
  },
  'fuse.js': (Fuse) => new Fuse(ORDERS, { keys: ['customer'] }).search('bo jr'),
  glob: async ({ glob }) => (tree(), (await glob('**/*.{js,txt}', { ignore: '**/deep/**' })).sort()),
  graphql: ({ buildSchema, graphql }) =>
    graphql({
      schema: buildSchema('type Order { id: Int } type Query { orders: [Order] }'),
      source: '{ orders { id } }',
      rootValue: { orders: ORDERS },
    }),
  'gray-matter': (matter) => matter(`---\ntitle: Plan\ntags: [a, b]\n---\n${MARKDOWN}`).data,
  handlebars: (bars) => bars.compile('{{#each this}}{{@index}}={{customer}}{{#if tags}}!{{/if}} {{/each}}')(ORDERS),
  he: (he) => [he.decode(HTML), he.encode('© 𝌆 <', { useNamedReferences: true })],
  'highlight.js': (hljs) => hljs.highlight(CODE, { language: 'javascript' }).value,
  htmlparser2: ({ parseDocument, DomUtils }) => DomUtils.textContent(parseDocument(HTML)),
  'iconv-lite': (iconv) => [iconv.encode('日本語', 'shift_jis'), iconv.decode(Buffer.of(196, 224), 'win1251')],
  immer: ({ produce }) => produce(ORDERS, (draft) => void draft[1].tags.push('late')),
  immutable: (I) =>
    I.fromJS(ORDERS)
      .groupBy((it) => it.get('customer'))
      .map((all) => all.size)
      .toJS(),
  ini: (ini) => ini.stringify(ini.parse('a=1\n[db.main]\nhosts[]=x\nhosts[]=y\n')),
  joi: (Joi) =>
    Joi.object({ id: Joi.number().min(2), mail: Joi.string().email() }).validate(
      { id: 1, mail: 'a@b' },
      { abortEarly: false },
    ).error.message,
  'js-yaml': (yaml) => [yaml.dump(ORDERS), yaml.load('a: &x [1, 2024-01-02]\nb: *x')],
  json5: (json5) => json5.parse("{a: 0x10, /* note */ b: 'c',}"),
  jsonata: (jsonata) => jsonata('$sum($[customer="Ada"].cents)').evaluate(ORDERS),
  'jsonpath-plus': ({ JSONPath }) => JSONPath({ path: '$[?(@.cents > 100)].customer', json: ORDERS }),
  jsonwebtoken: (jwt) => jwt.verify(jwt.sign({ id: 1, iat: 1 }, 'secret'), 'secret', { complete: true }),
  jszip: async (Zip) => {
    const bytes = await new Zip().file('a.csv', CSV).generateAsync({ type: 'nodebuffer', compression: 'DEFLATE' });
    return (await Zip.loadAsync(bytes)).file('a.csv').async('string');
  },
  lodash: (_) => [
    _(ORDERS)
      .groupBy('customer')
      .mapValues((all) => _.sumBy(all, 'cents'))
      .value(),
    _.template('<%= a %>!')({ a: 1 }),
  ],
  'lru-cache': ({ LRUCache }) => [
    ...ORDERS.reduce((cache, it) => cache.set(it.id, it.cents), new LRUCache({ max: 2 })),
  ],
  luxon: ({ DateTime }) => {
    const time = DateTime.fromISO(INSTANT).setZone('America/New_York').plus({ hours: 2 });
    return [
      time.toISO(),
      time.toFormat('cccc d LLLL ZZZZ'),
      time.toLocaleString(DateTime.DATE_MED),
      time.startOf('week', { useLocaleWeeks: true }).toISODate(),
    ];
  },
  'markdown-it': (markdown) => markdown({ linkify: true }).render(MARKDOWN),
  marked: ({ marked }) => marked.parse(MARKDOWN),
  mathjs: (math) => ['det([1, 2; 3, 5])', '3 inch to cm', 'derivative("x^3", "x")'].map((it) => `${math.evaluate(it)}`),
  'mime-types': (mime) => [mime.contentType('a.json'), mime.extension('image/png')],
  minimatch: ({ minimatch }) => ['a/b.js', 'a/.c.js', 'b.ts'].filter(minimatch.filter('**/*.+(js|ts)')),
  minimist: (parse) => parse(['-n5', '--no-color', '--to=a', 'file']),
  mocha: () => {
    fs.writeFileSync(
      'a.test.js',
      "describe('sums', () => { it('adds', async () => {}); it('fails', () => require('assert').equal(1, 2)); it('waits'); });",
    );
    const [status, output] = command('mocha/bin/mocha.js', '--reporter', 'json', 'a.test.js');
    return [status, JSON.parse(output).tests.map(({ fullTitle, err }) => [fullTitle, err.message])];
  },
  moment: (moment) => [moment.utc(INSTANT).add(1, 'month').format('LLLL'), moment.duration(93, 'minutes').humanize()],
  mustache: (mustache) => mustache.render('{{#orders}}{{customer}};{{/orders}}', { orders: ORDERS }),
  nanoid: ({ customAlphabet }) => /^[ab]{12}$/.test(customAlphabet('ab', 12)()),
  'node-fetch': async (fetch) => (await fetch(`${process.env.ECHO_URL}/orders`, { method: 'PUT', body: CSV })).json(),
  nunjucks: (nunjucks) =>
    nunjucks.renderString('{% for o in orders | sort(true, false, "cents") %}{{ o.customer | upper }} {% endfor %}', {
      orders: ORDERS,
    }),
  'p-limit': (limiter) => limiter(2).map(ORDERS, async (order) => order.id),
  pako: (pako) => require('zlib').gunzipSync(pako.gzip(CSV)).toString(),
  papaparse: (papa) => papa.parse(CSV, { header: true, dynamicTyping: true, skipEmptyLines: true }).data,
  'pdf-lib': async ({ PDFDocument }) => {
    const document = await PDFDocument.create();
    document.addPage([200, 100]).drawText('Invoice');
    return (await PDFDocument.load(await document.save())).getPage(0).getSize();
  },
  pngjs: async ({ PNG }) => {
    const image = new PNG({ width: 8, height: 8 });
    image.data.forEach((_, index) => (image.data[index] = index));
    return PNG.sync.read(await buffer(image.pack().pipe(new (require('stream').PassThrough)()))).data.toString('hex');
  },
  postcss: async (postcss) =>
    (
      await postcss([{ postcssPlugin: 'loud', Declaration: (it) => void (it.important = true) }]).process(CSS, {
        from: undefined,
      })
    ).css,
  prettier: async (prettier) => {
    fs.writeFileSync('a.ts', `type A={a:1|2}\n${CODE}`);
    return [await prettier.format(CSS, { parser: 'css' }), command('prettier/bin/prettier.cjs', 'a.ts')];
  },
  qrcode: (qr) => qr.toString('https://example.com', { type: 'svg' }),
  qs: (qs) => qs.parse(qs.stringify({ orders: ORDERS })),
  ramda: (R) => R.pipe(R.groupBy(R.prop('customer')), R.map(R.pluck('id')))(ORDERS),
  'react-dom': () =>
    require('react-dom/server').renderToString(require('react').createElement('p', { className: 'a' }, 'x < y')),
  rimraf: async ({ rimraf }) => (tree(), await rimraf('src/deep'), listing('.')),
  rxjs: (rx) =>
    rx.lastValueFrom(
      rx.interval(1).pipe(
        rx.take(5),
        rx.scan((sum, it) => sum + it),
        rx.toArray(),
      ),
    ),
  'sanitize-html': (sanitize) => sanitize(`${HTML}<script>alert(1)</script><img src=x onerror=y>`),
  semver: (semver) => semver.maxSatisfying(['1.2.3', '1.9.0-rc.1', '1.8.2', '2.0.0'], '^1.2'),
  tar: async (tar) => {
    tree();
    fs.mkdirSync('out');
    await tar.create({ gzip: true, file: 'a.tgz' }, ['src']);
    await tar.extract({ file: 'a.tgz', cwd: 'out' });
    return [listing('out'), fs.statSync('out/src/deep/c.js').size];
  },
  terser: async ({ minify }) => (await minify(CODE, { toplevel: true })).code,
  turndown: (Turndown) => new Turndown().turndown(HTML),
  typescript: () => {
    fs.writeFileSync('a.ts', 'enum Kind { A }\nconst count: number = [Kind.A].map(String)[0];\n');
    return [command('typescript/bin/tsc', '--lib', 'es5', '--skipLibCheck', 'a.ts'), fs.readFileSync('a.js', 'utf8')];
  },
  uuid: (uuid) => [uuid.v5('example.com', uuid.v5.DNS), uuid.validate(uuid.v4()), uuid.version(uuid.v7())],
  validator: (is) => [
    is.isEmail('ada@example.com'),
    is.isIBAN('DE89370400440532013000'),
    is.normalizeEmail('A.da+x@GMail.com'),
  ],
  winston: ({ createLogger, format, transports }) =>
    new Promise((resolve) => {
      const stream = new Writable({ write: (line) => resolve(`${line}`) });
      createLogger({ format: format.json(), transports: [new transports.Stream({ stream })] }).warn('late', ORDERS[1]);
    }),
  xlsx: (xlsx) => {
    const book = xlsx.utils.book_new();
    xlsx.utils.book_append_sheet(book, xlsx.utils.json_to_sheet(ORDERS), 'Orders');
    xlsx.writeFile(book, 'a.xlsx');
    return xlsx.utils.sheet_to_csv(xlsx.readFile('a.xlsx').Sheets.Orders);
  },
  xml2js: (xml) => xml.parseStringPromise(XML),
  yaml: (yaml) => {
    const document = yaml.parseDocument('# kept\na: 1 # too\n');
    document.set('b', ORDERS[0]);
    return `${document}`;
  },
  yargs: (yargs) =>
    yargs(['pay', '--cents', '5'])
      .scriptName('shop')
      .command('pay', 'Pay an order')
      .option('cents', { type: 'number' })
      .getHelp(),
  zod: (z) => z.array(z.object({ cents: z.number().max(5000) })).safeParse(ORDERS).error.issues,
};

const [name] = process.argv.slice(2);
if (name === undefined) {
  console.log(Object.keys(JOBS).join('\n'));
} else {
  // A job with no parameter loads its package by itself.
  const loaded = JOBS[name].length > 0 && (await import(name));
  const result = await JOBS[name](loaded.default ?? loaded);
  console.log(JSON.stringify(result, null, 1));
}

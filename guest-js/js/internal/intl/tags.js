// Language tags, without the data that would replace old subtags or add likely ones.
// The weeks are data from the Unicode CLDR, © Unicode, Inc., under the Unicode License.

const TAG = /^([a-z]{2,3})(?:-([a-z]{4}))?(?:-([a-z]{2}|\d{3}))?((?:-[a-z\d]{5,8})*)((?:-[a-z](?:-[a-z\d]{2,8})+)*)$/;

/** The keys of the `-u-` extension, by the option that each stands for. */
const KEYS = {
  calendar: 'ca',
  caseFirst: 'kf',
  collation: 'co',
  hourCycle: 'hc',
  numberingSystem: 'nu',
  numeric: 'kn',
};
const KEYWORDS = /-u((?:-[a-z\d]{2,8})+)(?=-|$)/i;

const LIKELY_REGIONS = `ar-EG cs-CZ da-DK de-DE el-GR en-US es-ES fa-IR fi-FI fr-FR he-IL hi-IN id-ID it-IT ja-JP ko-KR nb-NO
  nl-NL pl-PL pt-BR ru-RU sv-SE th-TH tr-TR uk-UA vi-VN zh-CN`;
/** Where a week is not from Monday, with a weekend of Saturday and Sunday and a first week of any length. */
const WEEKS = [
  [{ firstDay: 5 }, 'MV'],
  [{ firstDay: 6 }, 'AF BH DJ DZ EG IQ IR JO KW LY OM QA SD SY'],
  [
    { firstDay: 7 },
    `AG AS BD BR BS BT BW BZ CA CO DM DO ET GT GU HK HN ID IL IN IS JM JP KE KH KR LA MH MM MO MT MX MZ NI NP PA PE PH PK
    PR PT PY SA SG SV TH TT TW UM US VE VI WS YE ZA ZW`,
  ],
  [{ weekend: [4, 5] }, 'AF'],
  [{ weekend: [5] }, 'IR'],
  [{ weekend: [5, 6] }, 'BH DZ EG IL IQ JO KW LY OM QA SA SD SY YE'],
  [{ weekend: [7] }, 'IN UG'],
  [
    { minimalDays: 4 },
    `AD AT AX BE BG CH CZ DE DK EE ES FI FJ FO FR GB GF GG GI GP GR HU IE IM IS IT JE LI LT LU MC MQ NL NO PL PT RE RU SE
    SJ SK SM UK VA`,
  ],
];

/** The options that a tag's `-u-` extension stands for. @param {string} tag */
function optionsOf(tag) {
  const options = {};
  for (const [, key, value] of (KEYWORDS.exec(tag)?.[1] ?? '')
    .toLowerCase()
    .matchAll(/-(\w\w)((?:-\w{3,8})*)(?=-|$)/g)) {
    const name = Object.keys(KEYS).find((it) => KEYS[it] === key) ?? key;
    options[name] = name === 'numeric' ? value !== '-false' : value.slice(1);
  }
  return options;
}

function extensionFor(options) {
  const keywords = Object.entries(options).map(
    ([name, value]) => `-${KEYS[name] ?? name}${value === true ? '' : `-${value}`}`,
  );
  return keywords.length > 0 ? `-u${keywords.sort().join('')}` : '';
}

class Locale {
  #parts;
  #options;

  static {
    for (const name in KEYS) {
      Object.defineProperty(this.prototype, name, {
        get() {
          return this.#options[name] ?? (name === 'numeric' ? false : undefined);
        },
      });
    }
  }

  constructor(tag, options = {}) {
    const found = TAG.exec(`${tag}`.toLowerCase());
    if (!found) throw new RangeError('Incorrect locale information provided');
    const { language = found[1], script = found[2], region = found[3] } = options;
    this.#options = optionsOf(found[5]);
    for (const name in KEYS) if (options[name] !== undefined) this.#options[name] = options[name];
    const titled = script && script[0].toUpperCase() + script.slice(1).toLowerCase();
    this.#parts = [language.toLowerCase(), titled, region?.toUpperCase(), found[4], found[5].replace(KEYWORDS, '')];
  }

  get language() {
    return this.#parts[0];
  }

  get script() {
    return this.#parts[1];
  }

  get region() {
    return this.#parts[2];
  }

  get baseName() {
    return this.#parts.slice(0, 3).filter(Boolean).join('-') + this.#parts[3];
  }

  get weekInfo() {
    const region = this.region ?? new RegExp(`\\b${this.language}-(..)`).exec(LIKELY_REGIONS)?.[1];
    if (!region) throw new RangeError(`The week of ${this} is not available in this sandbox; add a region to the tag`);
    const differences = WEEKS.filter(([, regions]) => regions.includes(region)).map(([difference]) => difference);
    return Object.assign({ firstDay: 1, weekend: [6, 7], minimalDays: 1 }, ...differences);
  }

  getWeekInfo() {
    return this.weekInfo;
  }

  toString() {
    return this.baseName + extensionFor(this.#options) + this.#parts[4];
  }
}

exports.Locale = Locale;
exports.optionsOf = optionsOf;
exports.getCanonicalLocales = (tags = []) => [...new Set([tags].flat().map((tag) => `${new Locale(tag)}`))];

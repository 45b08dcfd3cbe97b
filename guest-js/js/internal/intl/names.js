// `Intl.DisplayNames`, in English, with the names that Node prints.
// The names and patterns are data from the Unicode CLDR, © Unicode, Inc., under the Unicode License.

const { localeOf, requireEnglish } = require('internal/intl/locales');

const REGIONS =
  'AC Ascension Island|AD Andorra|AE United Arab Emirates|AF Afghanistan|AG Antigua & Barbuda|AI Anguilla|' +
  'AL Albania|AM Armenia|AO Angola|AQ Antarctica|AR Argentina|AS American Samoa|AT Austria|AU Australia|AW Aruba|' +
  'AX Åland Islands|AZ Azerbaijan|BA Bosnia & Herzegovina|BB Barbados|BD Bangladesh|BE Belgium|BF Burkina Faso|' +
  'BG Bulgaria|BH Bahrain|BI Burundi|BJ Benin|BL St. Barthélemy|BM Bermuda|BN Brunei|BO Bolivia|' +
  'BQ Caribbean Netherlands|BR Brazil|BS Bahamas|BT Bhutan|BV Bouvet Island|BW Botswana|BY Belarus|BZ Belize|' +
  'CA Canada|CC Cocos (Keeling) Islands|CD Congo - Kinshasa|CF Central African Republic|CG Congo - Brazzaville|' +
  'CH Switzerland|CI Côte d’Ivoire|CK Cook Islands|CL Chile|CM Cameroon|CN China|CO Colombia|CP Clipperton Island|' +
  'CQ Sark|CR Costa Rica|CU Cuba|CV Cape Verde|CW Curaçao|CX Christmas Island|CY Cyprus|CZ Czechia|DE Germany|' +
  'DG Diego Garcia|DJ Djibouti|DK Denmark|DM Dominica|DO Dominican Republic|DZ Algeria|EA Ceuta & Melilla|' +
  'EC Ecuador|EE Estonia|EG Egypt|EH Western Sahara|ER Eritrea|ES Spain|ET Ethiopia|EU European Union|EZ Eurozone|' +
  'FI Finland|FJ Fiji|FK Falkland Islands|FM Micronesia|FO Faroe Islands|FR France|GA Gabon|GB United Kingdom|' +
  'GD Grenada|GE Georgia|GF French Guiana|GG Guernsey|GH Ghana|GI Gibraltar|GL Greenland|GM Gambia|GN Guinea|' +
  'GP Guadeloupe|GQ Equatorial Guinea|GR Greece|GS South Georgia & South Sandwich Islands|GT Guatemala|GU Guam|' +
  'GW Guinea-Bissau|GY Guyana|HK Hong Kong SAR China|HM Heard & McDonald Islands|HN Honduras|HR Croatia|HT Haiti|' +
  'HU Hungary|IC Canary Islands|ID Indonesia|IE Ireland|IL Israel|IM Isle of Man|IN India|' +
  'IO British Indian Ocean Territory|IQ Iraq|IR Iran|IS Iceland|IT Italy|JE Jersey|JM Jamaica|JO Jordan|JP Japan|' +
  'KE Kenya|KG Kyrgyzstan|KH Cambodia|KI Kiribati|KM Comoros|KN St. Kitts & Nevis|KP North Korea|KR South Korea|' +
  'KW Kuwait|KY Cayman Islands|KZ Kazakhstan|LA Laos|LB Lebanon|LC St. Lucia|LI Liechtenstein|LK Sri Lanka|' +
  'LR Liberia|LS Lesotho|LT Lithuania|LU Luxembourg|LV Latvia|LY Libya|MA Morocco|MC Monaco|MD Moldova|' +
  'ME Montenegro|MF St. Martin|MG Madagascar|MH Marshall Islands|MK North Macedonia|ML Mali|MM Myanmar (Burma)|' +
  'MN Mongolia|MO Macao SAR China|MP Northern Mariana Islands|MQ Martinique|MR Mauritania|MS Montserrat|MT Malta|' +
  'MU Mauritius|MV Maldives|MW Malawi|MX Mexico|MY Malaysia|MZ Mozambique|NA Namibia|NC New Caledonia|NE Niger|' +
  'NF Norfolk Island|NG Nigeria|NI Nicaragua|NL Netherlands|NO Norway|NP Nepal|NR Nauru|NU Niue|NZ New Zealand|' +
  'OM Oman|PA Panama|PE Peru|PF French Polynesia|PG Papua New Guinea|PH Philippines|PK Pakistan|PL Poland|' +
  'PM St. Pierre & Miquelon|PN Pitcairn Islands|PR Puerto Rico|PS Palestinian Territories|PT Portugal|PW Palau|' +
  'PY Paraguay|QA Qatar|RE Réunion|RO Romania|RS Serbia|RU Russia|RW Rwanda|SA Saudi Arabia|SB Solomon Islands|' +
  'SC Seychelles|SD Sudan|SE Sweden|SG Singapore|SH St. Helena|SI Slovenia|SJ Svalbard & Jan Mayen|SK Slovakia|' +
  'SL Sierra Leone|SM San Marino|SN Senegal|SO Somalia|SR Suriname|SS South Sudan|ST São Tomé & Príncipe|' +
  'SV El Salvador|SX Sint Maarten|SY Syria|SZ Eswatini|TA Tristan da Cunha|TC Turks & Caicos Islands|TD Chad|' +
  'TF French Southern Territories|TG Togo|TH Thailand|TJ Tajikistan|TK Tokelau|TL Timor-Leste|TM Turkmenistan|' +
  'TN Tunisia|TO Tonga|TR Türkiye|TT Trinidad & Tobago|TV Tuvalu|TW Taiwan|TZ Tanzania|UA Ukraine|UG Uganda|' +
  'UK United Kingdom|UM U.S. Outlying Islands|UN United Nations|US United States|UY Uruguay|UZ Uzbekistan|' +
  'VA Vatican City|VC St. Vincent & Grenadines|VE Venezuela|VG British Virgin Islands|VI U.S. Virgin Islands|' +
  'VN Vietnam|VU Vanuatu|WF Wallis & Futuna|WS Samoa|XK Kosovo|YE Yemen|YT Mayotte|ZA South Africa|ZM Zambia|' +
  'ZW Zimbabwe';

const LANGUAGES =
  'af Afrikaans|am Amharic|ar Arabic|az Azerbaijani|be Belarusian|bg Bulgarian|bn Bangla|bs Bosnian|ca Catalan|' +
  'cs Czech|cy Welsh|da Danish|de German|el Greek|en English|eo Esperanto|es Spanish|et Estonian|eu Basque|' +
  'fa Persian|fi Finnish|fr French|ga Irish|gl Galician|gu Gujarati|he Hebrew|hi Hindi|hr Croatian|hu Hungarian|' +
  'hy Armenian|id Indonesian|is Icelandic|it Italian|ja Japanese|ka Georgian|kk Kazakh|km Khmer|kn Kannada|' +
  'ko Korean|la Latin|lo Lao|lt Lithuanian|lv Latvian|mk Macedonian|ml Malayalam|mn Mongolian|mr Marathi|ms Malay|' +
  'mt Maltese|my Burmese|nb Norwegian Bokmål|ne Nepali|nl Dutch|no Norwegian|pa Punjabi|pl Polish|pt Portuguese|' +
  'ro Romanian|ru Russian|si Sinhala|sk Slovak|sl Slovenian|sq Albanian|sr Serbian|sv Swedish|sw Swahili|ta Tamil|' +
  'te Telugu|th Thai|tr Turkish|uk Ukrainian|ur Urdu|uz Uzbek|vi Vietnamese|zh Chinese|zu Zulu|' +
  'en-US American English|en-GB British English|en-AU Australian English|en-CA Canadian English|' +
  'pt-BR Brazilian Portuguese|pt-PT European Portuguese|es-ES European Spanish|es-MX Mexican Spanish|' +
  'fr-CA Canadian French|fr-FR French (France)|de-DE German (Germany)|de-CH Swiss High German|de-AT Austrian German|' +
  'zh-CN Chinese (China)|zh-TW Chinese (Taiwan)|zh-Hans Simplified Chinese|zh-Hant Traditional Chinese|' +
  'ja-JP Japanese (Japan)';

const CURRENCIES =
  'AED United Arab Emirates Dirham|ARS Argentine Peso|AUD Australian Dollar|BRL Brazilian Real|CAD Canadian Dollar|' +
  'CHF Swiss Franc|CLP Chilean Peso|CNY Chinese Yuan|COP Colombian Peso|CZK Czech Koruna|DKK Danish Krone|' +
  'EGP Egyptian Pound|EUR Euro|GBP British Pound|HKD Hong Kong Dollar|HUF Hungarian Forint|IDR Indonesian Rupiah|' +
  'ILS Israeli New Shekel|INR Indian Rupee|JPY Japanese Yen|KRW South Korean Won|MXN Mexican Peso|' +
  'MYR Malaysian Ringgit|NGN Nigerian Naira|NOK Norwegian Krone|NZD New Zealand Dollar|PHP Philippine Peso|' +
  'PKR Pakistani Rupee|PLN Polish Zloty|RON Romanian Leu|RUB Russian Ruble|SAR Saudi Riyal|SEK Swedish Krona|' +
  'SGD Singapore Dollar|THB Thai Baht|TRY Turkish Lira|TWD New Taiwan Dollar|UAH Ukrainian Hryvnia|USD US Dollar|' +
  'VND Vietnamese Dong|ZAR South African Rand';

const TABLES = { __proto__: null, region: REGIONS, language: LANGUAGES, currency: CURRENCIES };

exports.DisplayNames = class DisplayNames {
  #options;
  #names;

  constructor(locales, { type, style = 'long', fallback = 'code' } = {}) {
    const locale = localeOf(locales);
    requireEnglish(locale, 'Display names');
    if (!(type in TABLES) || style !== 'long')
      throw new RangeError('Only the long names of a region, a language or a currency are available in this sandbox');
    this.#options = { locale: locale.name, style, type, fallback };
    this.#names = new Map(TABLES[type].split('|').map((entry) => entry.split(/ (.*)/, 2)));
  }

  of(given) {
    const [code, { type, fallback }] = [`${given}`, this.#options];
    const name = this.#names.get(type === 'currency' ? code.toUpperCase() : code);
    if (name) return name;
    // Only the list of regions is whole, so only there does a missing code mean that it has no name.
    if (type === 'region' && /^[a-z]{2}$/i.test(code)) return fallback === 'code' ? code : undefined;
    throw new RangeError(`The name of the ${type} ${code} is not available in this sandbox`);
  }

  resolvedOptions() {
    return { ...this.#options };
  }
};

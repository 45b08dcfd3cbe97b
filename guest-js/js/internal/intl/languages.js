// Dates with words in them, in languages other than English, as Node's `Intl` prints them.
// The names and patterns are data from the Unicode CLDR, © Unicode, Inc., under the Unicode License.

/** The fields that each of a language's `patterns` is for. An empty pattern needs forms that are not here. */
exports.SHAPES = 'MMMM yMMMM MMMMd yMMMMd MMMMdEEEE yMMMMdEEEE MMM yMMM MMMd yMMMd MMMdEEE yMMMdEEE EEEE EEE'.split(
  ' ',
);

/** Lists are split at `|`. `at` joins a long date to its time. */
exports.LANGUAGES = {
  de: {
    MMMM: 'Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember',
    MMM: 'Jan.|Feb.|März|Apr.|Mai|Juni|Juli|Aug.|Sept.|Okt.|Nov.|Dez.',
    EEEE: 'Sonntag|Montag|Dienstag|Mittwoch|Donnerstag|Freitag|Samstag',
    EEE: 'So.|Mo.|Di.|Mi.|Do.|Fr.|Sa.',
    patterns:
      'MMMM|MMMM y|d. MMMM|d. MMMM y|EEEE, d. MMMM|EEEE, d. MMMM y||MMM y|d. MMM|d. MMM y|EEE, d. MMM|' +
      'EEE, d. MMM y|EEEE|',
    at: ' um ',
  },
  es: {
    MMMM: 'enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre',
    MMM: 'ene|feb|mar|abr|may|jun|jul|ago|sept|oct|nov|dic',
    EEEE: 'domingo|lunes|martes|miércoles|jueves|viernes|sábado',
    EEE: 'dom|lun|mar|mié|jue|vie|sáb',
    patterns:
      "MMMM|MMMM 'de' y|d 'de' MMMM|d 'de' MMMM 'de' y|EEEE, d 'de' MMMM|EEEE, d 'de' MMMM 'de' y|MMM|MMM y|" +
      'd MMM|d MMM y|EEE, d MMM|EEE, d MMM y|EEEE|EEE',
    at: ' a las ',
  },
  fr: {
    MMMM: 'janvier|février|mars|avril|mai|juin|juillet|août|septembre|octobre|novembre|décembre',
    MMM: 'janv.|févr.|mars|avr.|mai|juin|juil.|août|sept.|oct.|nov.|déc.',
    EEEE: 'dimanche|lundi|mardi|mercredi|jeudi|vendredi|samedi',
    EEE: 'dim.|lun.|mar.|mer.|jeu.|ven.|sam.',
    patterns:
      'MMMM|MMMM y|d MMMM|d MMMM y|EEEE d MMMM|EEEE d MMMM y|MMM|MMM y|d MMM|d MMM y|EEE d MMM|EEE d MMM y|EEEE|' +
      'EEE',
    at: ' à ',
  },
  it: {
    MMMM: 'gennaio|febbraio|marzo|aprile|maggio|giugno|luglio|agosto|settembre|ottobre|novembre|dicembre',
    MMM: 'gen|feb|mar|apr|mag|giu|lug|ago|set|ott|nov|dic',
    EEEE: 'domenica|lunedì|martedì|mercoledì|giovedì|venerdì|sabato',
    EEE: 'dom|lun|mar|mer|gio|ven|sab',
    patterns:
      'MMMM|MMMM y|d MMMM|d MMMM y|EEEE d MMMM|EEEE d MMMM y|MMM|MMM y|d MMM|d MMM y|EEE d MMM|EEE d MMM y|EEEE|' +
      'EEE',
    at: ' alle ore ',
  },
  ja: {
    MMMM: '1月|2月|3月|4月|5月|6月|7月|8月|9月|10月|11月|12月',
    MMM: '1月|2月|3月|4月|5月|6月|7月|8月|9月|10月|11月|12月',
    EEEE: '日曜日|月曜日|火曜日|水曜日|木曜日|金曜日|土曜日',
    EEE: '日|月|火|水|木|金|土',
    patterns:
      'M月|y年M月|M月d日|y年M月d日|M月d日EEEE|y年M月d日EEEE|M月|y年M月|M月d日|y年M月d日|M月d日(EEE)|y年M月d日(EEE)|EEEE|EEE',
    at: ' ',
  },
  nl: {
    MMMM: 'januari|februari|maart|april|mei|juni|juli|augustus|september|oktober|november|december',
    MMM: 'jan|feb|mrt|apr|mei|jun|jul|aug|sep|okt|nov|dec',
    EEEE: 'zondag|maandag|dinsdag|woensdag|donderdag|vrijdag|zaterdag',
    EEE: 'zo|ma|di|wo|do|vr|za',
    patterns:
      'MMMM|MMMM y|d MMMM|d MMMM y|EEEE d MMMM|EEEE d MMMM y|MMM|MMM y|d MMM|d MMM y|EEE d MMM|EEE d MMM y|EEEE|' +
      'EEE',
    at: ' om ',
  },
  pt: {
    MMMM: 'janeiro|fevereiro|março|abril|maio|junho|julho|agosto|setembro|outubro|novembro|dezembro',
    MMM: 'jan.|fev.|mar.|abr.|mai.|jun.|jul.|ago.|set.|out.|nov.|dez.',
    EEEE: 'domingo|segunda-feira|terça-feira|quarta-feira|quinta-feira|sexta-feira|sábado',
    EEE: 'dom.|seg.|ter.|qua.|qui.|sex.|sáb.',
    patterns:
      "MMMM|MMMM 'de' y|d 'de' MMMM|d 'de' MMMM 'de' y|EEEE, d 'de' MMMM|EEEE, d 'de' MMMM 'de' y|MMM|" +
      "MMM 'de' y|d 'de' MMM|d 'de' MMM 'de' y|EEE, d 'de' MMM|EEE, d 'de' MMM 'de' y|EEEE|EEE",
    at: ' às ',
  },
  sv: {
    MMMM: 'januari|februari|mars|april|maj|juni|juli|augusti|september|oktober|november|december',
    MMM: 'jan.|feb.|mars|apr.|maj|juni|juli|aug.|sep.|okt.|nov.|dec.',
    EEEE: 'söndag|måndag|tisdag|onsdag|torsdag|fredag|lördag',
    EEE: 'sön|mån|tis|ons|tors|fre|lör',
    patterns:
      'MMMM|MMMM y|d MMMM|d MMMM y|EEEE d MMMM|EEEE d MMMM y|MMM|MMM y|d MMM|d MMM y|EEE d MMM|EEE d MMM y|EEEE|' +
      'EEE',
    at: ' kl. ',
  },
  zh: {
    MMMM: '一月|二月|三月|四月|五月|六月|七月|八月|九月|十月|十一月|十二月',
    MMM: '1月|2月|3月|4月|5月|6月|7月|8月|9月|10月|11月|12月',
    EEEE: '星期日|星期一|星期二|星期三|星期四|星期五|星期六',
    EEE: '周日|周一|周二|周三|周四|周五|周六',
    patterns:
      'MMMM|y年M月|M月d日|y年M月d日|M月d日EEEE|y年M月d日EEEE|MMM|y年M月|M月d日|y年M月d日|M月d日EEE|y年M月d日EEE|EEEE|EEE',
    at: ' ',
  },
};

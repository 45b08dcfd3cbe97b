// The values of expressions that are written out in full.

/** The value of an expression that only running could tell. */
const COMPUTED = Symbol('computed');
const WORDS = { __proto__: null, true: true, false: false, null: null };

/** The ranges between the commas inside the bracket at `index`. @returns {[number, number][]} */
function itemsOf(tokens, index) {
  const [items, end] = [[], tokens[index].end ?? index];
  for (let start = index + 1, at = start; start < end; at = (tokens[at].end ?? at) + 1) {
    if (at >= end || tokens[at].text === ',') {
      items.push([start, at]);
      start = at + 1;
    }
  }
  return items;
}

/** The literal fields of an object, and whether it has no others. */
function objectAt(tokens, [start, end]) {
  if (tokens[start].text !== '{' || tokens[start].end !== end - 1) return { fields: {}, isWhole: false, isOpen: true };
  let [fields, isWhole, isOpen] = [{ __proto__: null }, true, false];
  const computedKeys = [];
  for (const [from, to] of itemsOf(tokens, start)) {
    const key = tokens[from].kind === 'name' ? tokens[from].text : tokens[from].value;
    const value = key !== undefined && tokens[from + 1].text === ':' ? valueAt(tokens, [from + 2, to]) : COMPUTED;
    // A spread or a computed key may replace any field before it.
    if (key === undefined) [fields, isOpen] = [{ __proto__: null }, true];
    if (value === COMPUTED) ((isWhole = false), delete fields[key], computedKeys.push(key));
    else fields[key] = value;
  }
  return { fields, isWhole, isOpen, computedKeys };
}

function valueAt(tokens, [start, end]) {
  const first = tokens[start];
  if (end - start === 1 && first.kind === 'literal') return typeof first.value === 'bigint' ? COMPUTED : first.value;
  if (end - start === 1 && first.text in WORDS) return WORDS[first.text];
  if (end - start === 2 && first.text === '-' && typeof tokens[start + 1].value === 'number')
    return -tokens[start + 1].value;
  if (first.text === '[' && first.end === end - 1) {
    const items = itemsOf(tokens, start).map((range) => valueAt(tokens, range));
    return items.includes(COMPUTED) ? COMPUTED : items;
  }
  const { fields, isWhole } = objectAt(tokens, [start, end]);
  return isWhole ? fields : COMPUTED;
}

module.exports = { COMPUTED, itemsOf, objectAt, valueAt };

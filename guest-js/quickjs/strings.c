/* Building, splitting, comparing and sharing strings, and the last match of a regular expression. */

static int rope_depth(JSValueConst value)
{
    return JS_VALUE_GET_TAG(value) == JS_TAG_STRING_ROPE ? JS_VALUE_GET_STRING_ROPE(value)->depth : 0;
}

/* Turns ((a, b), c) into (a, (b, c)) while that makes it no deeper, or with `is_mirrored` the reverse. A rope that grows
   at one end then merges as a binary counter carries, and never needs the rebalancing that visits all of it. */
static JSValue carry(JSContext *ctx, JSValue rope, bool is_mirrored)
{
    while (rope_depth(rope) > 1) {
        JSStringRope *top = JS_VALUE_GET_STRING_ROPE(rope);
        JSValue spine = is_mirrored ? top->right : top->left, c = is_mirrored ? top->left : top->right;
        if (rope_depth(spine) == 0) break;
        JSStringRope *next = JS_VALUE_GET_STRING_ROPE(spine);
        JSValue a = is_mirrored ? next->right : next->left, b = is_mirrored ? next->left : next->right;
        if (rope_depth(a) <= rope_depth(b) || rope_depth(b) > rope_depth(c) || rope_depth(a) <= rope_depth(c)) break;
        JSValue merged = js_new_string_rope(ctx, js_dup(is_mirrored ? c : b), js_dup(is_mirrored ? b : c));
        if (!JS_IsException(merged))
            merged = is_mirrored ? js_new_string_rope(ctx, merged, js_dup(a)) : js_new_string_rope(ctx, js_dup(a), merged);
        JS_FreeValue(ctx, rope);
        rope = merged;
    }
    return rope;
}

static JSValue join_balanced(JSContext *ctx, JSValue left, JSValue right)
{
    if (rope_depth(left) >= rope_depth(right)) left = carry(ctx, left, false);
    else right = carry(ctx, right, true);
    if (!JS_IsException(left) && !JS_IsException(right)) return js_new_string_rope(ctx, left, right);
    JS_FreeValue(ctx, left);
    JS_FreeValue(ctx, right);
    return JS_EXCEPTION;
}

/* Fills `array`, which is new, and which is sized once. `text` has 8-bit characters. */
static JSValue split_at_byte(JSContext *ctx, JSValue array, JSString *text, uint8_t separator)
{
    const uint8_t *bytes = str8(text);
    uint32_t length = text->len, count = 1;
    for (uint32_t at = 0; at < length; at++) count += bytes[at] == separator;
    JSObject *list = JS_VALUE_GET_OBJ(array);
    if (expand_fast_array(ctx, list, count)) return JS_EXCEPTION;
    for (uint32_t start = 0, end; start <= length; start = end + 1) {
        for (end = start; end < length && bytes[end] != separator;) end++;
        JSValue piece = js_sub_string(ctx, text, start, end);
        if (JS_IsException(piece)) return piece;
        list->u.array.u.values[list->u.array.count++] = piece;
    }
    list->prop[0].u.value = js_int32(count);
    return array;
}

/* The whole match and nine groups, for RegExp.$1 and its kin. */
#define KEPT_GROUPS 10
static JSString *matched_text;
static int matched_count, matched_offsets[2 * KEPT_GROUPS];

static void keep_match(JSContext *ctx, JSString *text, uint8_t **capture, int count)
{
    if (calling_file(ctx) == JS_ATOM_NULL) return;
    js_dup(JS_MKPTR(JS_TAG_STRING, text));
    if (matched_text) JS_FreeValue(ctx, JS_MKPTR(JS_TAG_STRING, matched_text));
    matched_text = text;
    matched_count = 2 * min_int(count, KEPT_GROUPS);
    const uint8_t *start = str8(text);
    for (int index = 0; index < matched_count; index++)
        matched_offsets[index] = capture[index] ? (capture[index] - start) >> text->is_wide_char : 0;
}

/* The standard tries a sticky copy of the pattern at each position. A search gives the same, if no script can tell. */
static bool can_split_by_search(JSContext *ctx, JSValueConst pattern, JSValueConst text, JSValueConst limit)
{
    JSRegExp *compiled = js_get_regexp(ctx, pattern, false);
    if (!compiled || !JS_IsUndefined(limit) || JS_VALUE_GET_STRING(text)->len == 0) return false;
    int is_standard = js_is_standard_regexp(ctx, pattern);
    if (is_standard < 0) JS_FreeValue(ctx, JS_GetException(ctx));
    return is_standard > 0 && !(lre_get_flags(str8(compiled->bytecode)) & LRE_FLAG_STICKY);
}

static bool append_part(JSContext *ctx, JSValueConst array, JSValue part)
{
    return !JS_IsException(part) && add_fast_array_element(ctx, JS_VALUE_GET_OBJ(array), part, JS_PROP_THROW) >= 0;
}

/* It frees `value`. */
static JSValue split_by_search(JSContext *ctx, JSValueConst pattern, JSValue value)
{
    JSString *text = JS_VALUE_GET_STRING(value);
    uint8_t *code = str8(js_get_regexp(ctx, pattern, false)->bytecode), *base = str8(text);
    int groups = lre_get_capture_count(code), shift = text->is_wide_char, start = 0, from = 0;
    bool by_code_points = lre_get_flags(code) & (LRE_FLAG_UNICODE | LRE_FLAG_UNICODE_SETS);
    uint8_t **capture = js_malloc(ctx, sizeof *capture * lre_get_alloc_count(code));
    JSValue parts = JS_NewArray(ctx);
    bool is_well = capture && !JS_IsException(parts);
    while (is_well && from < text->len) {
        int found = lre_exec(capture, code, base, from, text->len, shift, ctx);
        if (found == LRE_RET_TIMEOUT) JS_ThrowInterrupted(ctx);
        else if (found < 0) JS_ThrowOutOfMemory(ctx);
        is_well = found >= 0;
        if (found != 1 || (capture[0] - base) >> shift == text->len) break;
        keep_match(ctx, text, capture, groups);
        if ((capture[1] - base) >> shift == start) {
            from = string_advance_index(text, from, by_code_points);
            continue;
        }
        is_well = append_part(ctx, parts, js_sub_string(ctx, text, start, (capture[0] - base) >> shift));
        for (uint8_t **group = capture + 2; is_well && group < capture + 2 * groups; group += 2) {
            JSValue part = JS_UNDEFINED;
            if (group[0] && group[1]) part = js_sub_string(ctx, text, (group[0] - base) >> shift, (group[1] - base) >> shift);
            is_well = append_part(ctx, parts, part);
        }
        from = start = (capture[1] - base) >> shift;
    }
    is_well = is_well && append_part(ctx, parts, js_sub_string(ctx, text, start, text->len));
    js_free(ctx, capture);
    JS_FreeValue(ctx, value);
    if (is_well) return parts;
    JS_FreeValue(ctx, parts);
    return JS_EXCEPTION;
}

/* The text, and then where each group starts and ends. */
static JSValue last_match(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    JSValue items[1 + 2 * KEPT_GROUPS] = {JS_MKPTR(JS_TAG_STRING, matched_text)};
    for (int index = 0; index < matched_count; index++) items[1 + index] = js_int32(matched_offsets[index]);
    return js_create_array(ctx, matched_text ? 1 + matched_count : 0, vc(items));
}

/* Unicode's default order, for the ASCII that it does not ignore. `js/internal/intl/collator.js` has the rest. */
static const char COLLATION[] = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz";
static uint8_t weights[256];

static bool has_weights(JSValueConst value)
{
    if (JS_VALUE_GET_TAG(value) != JS_TAG_STRING || JS_VALUE_GET_STRING(value)->is_wide_char) return false;
    JSString *text = JS_VALUE_GET_STRING(value);
    for (const uint8_t *at = str8(text), *end = at + text->len; at < end; at++)
        if (!weights[*at]) return false;
    return true;
}

/* By letters, and then lower case first. data[0] is the method for every other case. */
static JSValue compare_in_locale(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv, int magic, JSValueConst *data)
{
    if (argc != 1 || !has_weights(self) || !has_weights(argv[0])) return JS_Call(ctx, data[0], self, argc, argv);
    JSString *first = JS_VALUE_GET_STRING(self), *second = JS_VALUE_GET_STRING(argv[0]);
    const uint8_t *a = str8(first), *b = str8(second);
    int by_case = 0;
    for (int at = 0, shared = min_int(first->len, second->len); at < shared; at++) {
        if (a[at] == b[at]) continue;
        if (weights[a[at]] != weights[b[at]]) return js_int32(weights[a[at]] < weights[b[at]] ? -1 : 1);
        if (!by_case) by_case = a[at] > b[at] ? -1 : 1;
    }
    return js_int32(first->len == second->len ? by_case : first->len < second->len ? -1 : 1);
}

/* Gives a `localeCompare` that does plain ASCII itself, and leaves the rest to its argument. */
static JSValue make_locale_compare(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    for (int index = 0; COLLATION[index]; index++) {
        uint8_t c = COLLATION[index];
        weights[c] = weights[c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c] = index + 1;
    }
    return JS_NewCFunctionData2(ctx, compare_in_locale, "localeCompare", 1, 0, 1, argv);
}

/* The values in JSON repeat, as a status or a country does. The short ones that were seen last are shared. */
#define MAX_SHARED_LENGTH 40
static JSString *recent_values[4096];

/* A new reference to a string that equals `value`. */
static JSValue share_json_string(JSContext *ctx, JSValueConst value)
{
    JSString *text = JS_VALUE_GET_STRING(value);
    if (text->len > MAX_SHARED_LENGTH) return js_dup(value);
    uint32_t hash = 0;
    for (int at = 0; at < text->len; at++) hash = hash * 31 + string_get(text, at);
    JSString **recent = &recent_values[hash % countof(recent_values)];
    if (!*recent || !js_string_eq(*recent, text)) {
        if (*recent) JS_FreeValue(ctx, JS_MKPTR(JS_TAG_STRING, *recent));
        *recent = JS_VALUE_GET_STRING(js_dup(value));
    }
    return js_dup(JS_MKPTR(JS_TAG_STRING, *recent));
}

/* Errors that name what V8's name, from what the engine knows as it throws. js/internal/wording.js has the rest. */

#define MAX_NAME 160

static JSValue throw_not_callable(JSContext *ctx, const char *kind)
{
    char name[MAX_NAME];
    const uint8_t *pc;
    if (!name_operand(ctx, CALLEE, name, sizeof name, &pc)) return JS_ThrowTypeError(ctx, "not a %s", kind);
    return JS_ThrowTypeError(ctx, "%s is not a %s", name, *pc == OP_call_constructor ? "constructor" : kind);
}

static JSValue throw_not_iterable(JSContext *ctx)
{
    char name[MAX_NAME];
    const uint8_t *pc;
    bool is_named = name_operand(ctx, ITERATED, name, sizeof name, &pc) && name[0] != '(';
    return JS_ThrowTypeError(ctx, "%s is not iterable", is_named ? name : "value");
}

static void throw_not_destructurable(JSContext *ctx, JSValueConst value)
{
    char name[MAX_NAME], key[ATOM_GET_STR_BUF_SIZE];
    const uint8_t *pc;
    const char *is = JS_IsNull(value) ? "null" : "undefined";
    if (!name_operand(ctx, DESTRUCTURED, name, sizeof name, &pc)) JS_ThrowTypeError(ctx, "cannot convert to object");
    else if (pc[1] != OP_get_field2) JS_ThrowTypeError(ctx, "Cannot destructure '%s' as it is %s.", name, is);
    else {
        const char *first = JS_AtomGetStr(ctx, key, sizeof key, get_u32(pc + 2));
        JS_ThrowTypeError(ctx, "Cannot destructure property '%s' of '%s' as it is %s.", first, name, is);
    }
}

/* `format` has one %s. No code of the script's is run to show the value. */
static JSValue throw_about(JSContext *ctx, JSErrorEnum kind, const char *format, JSValueConst value)
{
    const char *text = JS_IsObject(value) || JS_IsSymbol(value) ? NULL : JS_ToCString(ctx, value);
    char shown[MAX_NAME];
    js__pstrcpy(shown, sizeof shown, text ? text : JS_IsSymbol(value) ? "Symbol()" : "#<Object>");
    JS_FreeCString(ctx, text);
    if (kind == JS_RANGE_ERROR) return JS_ThrowRangeError(ctx, format, shown);
    return kind == JS_SYNTAX_ERROR ? JS_ThrowSyntaxError(ctx, format, shown) : JS_ThrowTypeError(ctx, format, shown);
}

static JSValue throw_bad_pattern(JSContext *ctx, JSValueConst pattern, JSValueConst flags, const char *reason)
{
    const char *source = JS_ToCString(ctx, pattern), *letters = JS_IsString(flags) ? JS_ToCString(ctx, flags) : NULL;
    JS_ThrowSyntaxError(ctx, "Invalid regular expression: /%.160s/%s: %s", source ? source : "", letters ? letters : "", reason);
    JS_FreeCString(ctx, source);
    JS_FreeCString(ctx, letters);
    return JS_EXCEPTION;
}

static int throw_not_extensible(JSContext *ctx, int flags, JSAtom key)
{
    char buffer[ATOM_GET_STR_BUF_SIZE];
    const char *name = JS_AtomGetStr(ctx, buffer, sizeof buffer, key);
    return JS_ThrowTypeErrorOrFalse(ctx, flags, "Cannot add property %s, object is not extensible", name);
}

static int throw_read_only(JSContext *ctx, int flags, JSValueConst object, JSAtom key)
{
    char buffer[ATOM_GET_STR_BUF_SIZE];
    const char *name = JS_AtomGetStr(ctx, buffer, sizeof buffer, key), *kind = JS_IsArray(object) ? "[object Array]" : "#<Object>";
    return JS_ThrowTypeErrorOrFalse(ctx, flags, "Cannot assign to read only property '%s' of object '%s'", name, kind);
}

/* While an error is being described: whether a script made it, so that its words are not the engine's. */
static JSValue get_is_made_by_script(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    return js_bool(is_made_by_script);
}

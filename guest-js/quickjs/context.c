/* Who is running: the calling file, and the context that AsyncLocalStorage carries from a call to its callbacks. */

/* That of the innermost function that is not native. The library's functions have none. */
static JSAtom calling_file(JSContext *ctx)
{
    for (JSStackFrame *frame = ctx->rt->current_stack_frame; frame; frame = frame->prev_frame) {
        JSFunctionBytecode *code = JS_GetFunctionBytecode(frame->cur_func);
        if (code) return code->filename;
    }
    return JS_ATOM_NULL;
}

/* Code from eval() or Function() is named after its maker, against which its import() resolves. */
static const char *name_evaluated_code(JSContext *ctx)
{
    /* The parser copies it before any code runs. */
    static char buffer[512];
    static const char prefix[] = "eval at ";
    JSAtom file = calling_file(ctx);
    const char *name = file == JS_ATOM_NULL ? NULL : JS_AtomToCString(ctx, file);
    if (!name) return "<input>";
    snprintf(buffer, sizeof buffer, "%s%s", strncmp(name, prefix, strlen(prefix)) ? prefix : "", name);
    JS_FreeCString(ctx, name);
    return buffer;
}

/* NULL unless a script is inside AsyncLocalStorage, so that other scripts pay one test for each callback. */
static JSObject *async_context;

static JSValue peek_async_context(void)
{
    return async_context ? JS_MKPTR(JS_TAG_OBJECT, async_context) : JS_UNDEFINED;
}

/* Gives the old one. */
static JSValue swap_async_context(JSValue next)
{
    JSValue old = peek_async_context();
    async_context = JS_IsObject(next) ? JS_VALUE_GET_OBJ(next) : NULL;
    return old;
}

static void clear_async_context(JSRuntime *rt)
{
    JS_FreeValueRT(rt, swap_async_context(JS_UNDEFINED));
}

static JSValue call_in_context(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv, int magic, JSValueConst *data)
{
    JSValue outer = swap_async_context(js_dup(data[1]));
    JSValue result = JS_Call(ctx, data[0], self, argc, argv);
    JS_FreeValue(ctx, swap_async_context(outer));
    return result;
}

/* A new reference to a function that runs `function` in the present context. */
JSValue bind_async_context(JSContext *ctx, JSValueConst function)
{
    if (!async_context || !JS_IsObject(function)) return js_dup(function);
    JSValueConst data[] = {function, peek_async_context()};
    JSValue bound = JS_NewCFunctionData(ctx, call_in_context, 0, 0, countof(data), data);
    /* Only a lack of memory fails, which ends the script. */
    return JS_IsException(bound) ? js_dup(function) : bound;
}

static JSValue get_async_context(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    return js_dup(peek_async_context());
}

static JSValue set_async_context(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    return swap_async_context(JS_IsObject(argv[0]) ? js_dup(argv[0]) : JS_UNDEFINED);
}

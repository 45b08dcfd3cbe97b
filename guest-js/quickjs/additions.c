/* The end of quickjs.c. */
#include "context.c"
#include "frames.c"
#include "operands.c"
#include "strings.c"

#include "messages.c"

/* The library's `internals`. */
JSValue internal_functions(JSContext *ctx)
{
    static const JSCFunctionListEntry functions[] = {
        JS_CFUNC_DEF("getAsyncContext", 0, get_async_context),
        JS_CFUNC_DEF("swapAsyncContext", 1, set_async_context),
        JS_CFUNC_DEF("isMadeByScript", 0, get_is_made_by_script),
        JS_CFUNC_DEF("makeLocaleCompare", 1, make_locale_compare),
        JS_CFUNC_DEF("lastMatch", 0, last_match),
        JS_CFUNC_DEF("noteFrames", 0, note_frames),
        JS_CFUNC_DEF("notedSites", 1, noted_sites),
    };
    JSValue object = JS_NewObject(ctx);
    if (!JS_IsException(object)) JS_SetPropertyFunctionList(ctx, object, functions, countof(functions));
    return object;
}

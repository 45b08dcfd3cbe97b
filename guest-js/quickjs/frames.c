/* Notes the script's frames at each call to the host, so that a later failure can name them. Few calls fail, so
   noting is cheap, and making the engine's call sites from a note is put off. */

/* A frame is its function, and then its place in the bytecode, doubled, plus one for a constructor. */
enum { NOTED_FRAMES = 10, VALUES_PER_FRAME = 2 };

static JSValue note_frames(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    JSValue note[NOTED_FRAMES * VALUES_PER_FRAME];
    int count = 0;
    for (JSStackFrame *frame = ctx->rt->current_stack_frame; frame && count < countof(note); frame = frame->prev_frame) {
        JSFunctionBytecode *code = JS_GetFunctionBytecode(frame->cur_func);
        if (!code || code->filename == JS_ATOM_NULL || !frame->cur_pc) continue;
        note[count++] = js_dup(frame->cur_func);
        note[count++] = js_int32((frame->cur_pc - code->byte_code_buf) * 2 + frame->is_constructor);
    }
    return JS_NewArrayFrom(ctx, count, note);
}

static JSValue noted_sites(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    JSValue sites[NOTED_FRAMES], *note;
    uint32_t length;
    int count = 0;
    if (!js_get_fast_array(ctx, argv[0], &note, &length)) length = 0;
    for (; length >= VALUES_PER_FRAME && count < NOTED_FRAMES; length -= VALUES_PER_FRAME, note += VALUES_PER_FRAME) {
        JSFunctionBytecode *code = JS_GetFunctionBytecode(note[0]);
        uint32_t place = JS_VALUE_GET_INT(note[1]);
        if (!code || place / 2 > code->byte_code_len) continue;
        JSStackFrame frame = {.cur_func = note[0], .cur_pc = code->byte_code_buf + place / 2, .is_constructor = place % 2};
        JSCallSiteData data;
        js_new_callsite_data(ctx, &data, &frame);
        sites[count] = js_new_callsite(ctx, &data);
        /* Only a lack of memory fails, which ends the script. */
        if (JS_IsException(sites[count])) return JS_EXCEPTION;
        count++;
    }
    return JS_NewArrayFrom(ctx, count, sites);
}

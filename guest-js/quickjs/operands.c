/* Names an operand of the instruction that is running, by following the bytecode that computed it. */

#define SLOTS 256
#define MAX_LINKS 16
#define UNKNOWN (-1)

/* A value is known by its producer: twice the offset of the instruction that pushed it, plus one for a second value. */
struct trace {
    JSFunctionBytecode *code;
    /* A ring. Only the distance from the top matters, so `depth` need not be the true one. */
    int stack[SLOTS], depth;
    /* The instruction that is running. */
    const uint8_t *running;
    struct place {
        /* The object of a property read here, or the function called. */
        int subject;
        /* What a jump to here leaves on the stack. */
        int depth, top;
        bool is_target;
    } *places;
};

static int *slot(struct trace *trace, int below_top) { return &trace->stack[(trace->depth - 1 - below_top) & (SLOTS - 1)]; }

static void push_producer(struct trace *trace, int producer)
{
    trace->depth++;
    *slot(trace, 0) = producer;
}

static int popped_by(const uint8_t *pc)
{
    JSOpCode info = short_opcode_info(*pc);
    if (info.fmt == OP_FMT_npop || info.fmt == OP_FMT_npop_u16) return info.n_pop + get_u16(pc + 1);
    return info.fmt == OP_FMT_npopx ? info.n_pop + *pc - OP_call0 : info.n_pop;
}

/* How many values lie on the function that `pc` calls, or UNKNOWN if it is no call. */
static int callee_depth(const uint8_t *pc)
{
    if (*pc == OP_call_constructor || short_opcode_info(*pc).fmt == OP_FMT_npopx) return popped_by(pc) - 1;
    bool is_call = *pc == OP_call || *pc == OP_tail_call || *pc == OP_call_method || *pc == OP_tail_call_method;
    return is_call && get_u16(pc + 1) < SLOTS ? get_u16(pc + 1) : UNKNOWN;
}

/* From the byte after the opcode. 0 if it is no jump. */
static int jump_distance(const uint8_t *pc)
{
    int format = short_opcode_info(*pc).fmt;
    return format == OP_FMT_label ? get_i32(pc + 1) : format == OP_FMT_label16 ? get_i16(pc + 1) : format == OP_FMT_label8 ? get_i8(pc + 1) : 0;
}

static void note_jump(struct trace *trace, const uint8_t *pc, int at)
{
    int distance = jump_distance(pc);
    if (distance <= 0 || at + 1 + distance >= trace->code->byte_code_len) return;
    struct place *target = &trace->places[at + 1 + distance];
    target->top = target->is_target && target->top != *slot(trace, 0) ? UNKNOWN : *slot(trace, 0);
    target->depth = trace->depth;
    target->is_target = true;
}

static void step(struct trace *trace, const uint8_t *pc, int at)
{
    int op = *pc, top = *slot(trace, 0), callee = callee_depth(pc);
    trace->places[at].subject = *slot(trace, callee != UNKNOWN ? callee : op == OP_get_array_el || op == OP_get_array_el2);
    trace->depth -= popped_by(pc);
    for (int index = 0; index < short_opcode_info(op).n_push; index++) push_producer(trace, 2 * at + (index > 0));
    if (op == OP_dup) *slot(trace, 0) = *slot(trace, 1) = top;
    note_jump(trace, pc, at);
}

/* False if no bytecode is running. Otherwise the caller frees `places`. */
static bool trace_running(JSContext *ctx, struct trace *trace)
{
    JSStackFrame *frame = ctx->rt->current_stack_frame;
    JSFunctionBytecode *code = frame ? JS_GetFunctionBytecode(frame->cur_func) : NULL;
    if (!code || !frame->cur_pc || code->filename == JS_ATOM_NULL) return false;
    *trace = (struct trace){code, .places = js_calloc_rt(ctx->rt, code->byte_code_len, sizeof(struct place))};
    if (!trace->places) return false;
    memset(trace->stack, UNKNOWN, sizeof trace->stack);
    bool falls_in = true;
    const uint8_t *start = code->byte_code_buf;
    for (const uint8_t *pc = start; pc < start + code->byte_code_len; pc += short_opcode_info(*pc).size) {
        struct place *place = &trace->places[pc - start];
        if (place->is_target) {
            bool differs = falls_in && *slot(trace, 0) != place->top;
            trace->depth = place->depth;
            *slot(trace, 0) = differs ? UNKNOWN : place->top;
        }
        if (!trace->running && pc + short_opcode_info(*pc).size >= frame->cur_pc) {
            trace->running = pc;
            /* A declaration's pattern is given `undefined`. The code of its value comes later, and jumps back. */
            bool is_pattern = *pc == OP_to_object || *pc == OP_for_of_start;
            int top = *slot(trace, 0);
            if (!is_pattern || top == UNKNOWN || start[top / 2] != OP_undefined) return true;
        }
        falls_in = *pc != OP_goto && *pc != OP_goto8 && *pc != OP_goto16;
        if (!falls_in && pc + 1 + jump_distance(pc) == trace->running) return true;
        step(trace, pc, pc - start);
    }
    js_free(ctx, trace->places);
    return false;
}

static JSAtom variable_read_by(JSFunctionBytecode *code, const uint8_t *pc, bool is_second)
{
    int format = short_opcode_info(*pc).fmt;
    if (*pc == OP_get_var) return get_u32(pc + 1);
    if (*pc == OP_push_this) return JS_ATOM_this;
    if (format == OP_FMT_var_ref) return code->closure_var[get_u16(pc + 1)].var_name;
    if (format == OP_FMT_none_var_ref) return code->closure_var[(*pc - OP_get_var_ref0) % 4].var_name;
    if (!code->vardefs) return JS_ATOM_NULL;
    JSVarDef *locals = code->vardefs + code->arg_count;
    if (*pc == OP_get_loc0_loc1) return locals[is_second].var_name;
    switch (format) {
    case OP_FMT_loc: return locals[get_u16(pc + 1)].var_name;
    case OP_FMT_loc8: return locals[pc[1]].var_name;
    case OP_FMT_none_loc: return locals[(*pc - OP_get_loc0) % 4].var_name;
    case OP_FMT_arg: return code->vardefs[get_u16(pc + 1)].var_name;
    case OP_FMT_none_arg: return code->vardefs[(*pc - OP_get_arg0) % 4].var_name;
    default: return JS_ATOM_NULL;
    }
}

/* Appends an expression such as `a.b(...).c`. */
static void write_operand(JSContext *ctx, struct trace *trace, int producer, int links, char *out, int size)
{
    char buffer[ATOM_GET_STR_BUF_SIZE];
    const char *text = "(intermediate value)";
    if (producer != UNKNOWN && links < MAX_LINKS) {
        const uint8_t *pc = trace->code->byte_code_buf + producer / 2;
        bool is_field = *pc == OP_get_field || *pc == OP_get_field2, is_element = *pc == OP_get_array_el || *pc == OP_get_array_el2;
        bool is_call = callee_depth(pc) != UNKNOWN && *pc != OP_call_constructor;
        JSAtom name = is_field ? get_u32(pc + 1) : *pc == OP_get_length ? JS_ATOM_length : JS_ATOM_NULL;
        if (name != JS_ATOM_NULL || is_element || is_call) {
            write_operand(ctx, trace, trace->places[producer / 2].subject, links + 1, out, size);
            text = is_call ? "(...)" : "[...]";
            if (name != JS_ATOM_NULL) js__pstrcat(out, size, ".");
        } else {
            name = variable_read_by(trace->code, pc, producer % 2);
        }
        if (name != JS_ATOM_NULL) text = JS_AtomGetStr(ctx, buffer, sizeof buffer, name);
    }
    js__pstrcat(out, size, text);
}

enum role { CALLEE, ITERATED, DESTRUCTURED };

/* False if the instruction that is running has no operand in that role. Otherwise it is left in `running`. */
static bool name_operand(JSContext *ctx, enum role role, char *out, int size, const uint8_t **running)
{
    struct trace trace;
    if (!trace_running(ctx, &trace)) return false;
    int op = *(*running = trace.running), depth = role == CALLEE ? callee_depth(trace.running) : 0;
    if (role == ITERATED && op != OP_for_of_start && op != OP_for_await_of_start && op != OP_append) depth = UNKNOWN;
    *out = '\0';
    if (depth != UNKNOWN) write_operand(ctx, &trace, *slot(&trace, depth), 0, out, size);
    js_free(ctx, trace.places);
    return depth != UNKNOWN;
}

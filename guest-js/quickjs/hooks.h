/* What the patch calls. The other files here define it, and are included at the end of quickjs.c to see its insides. */

/* messages.c. Inlined, their buffers would grow the interpreter's frame, and so lower the depth of recursion. */
static bool is_made_by_script;
static no_inline JSValue throw_not_callable(JSContext *ctx, const char *kind);
static no_inline JSValue throw_not_iterable(JSContext *ctx);
static no_inline void throw_not_destructurable(JSContext *ctx, JSValueConst value);
static no_inline JSValue throw_about(JSContext *ctx, JSErrorEnum kind, const char *format, JSValueConst value);
static no_inline JSValue throw_bad_pattern(JSContext *ctx, JSValueConst pattern, JSValueConst flags, const char *reason);
static no_inline int throw_not_extensible(JSContext *ctx, int flags, JSAtom key);
static no_inline int throw_read_only(JSContext *ctx, int flags, JSValueConst object, JSAtom key);

/* strings.c */
static JSValue join_balanced(JSContext *ctx, JSValue left, JSValue right);
static JSValue split_at_byte(JSContext *ctx, JSValue array, JSString *text, uint8_t separator);
static void keep_match(JSContext *ctx, JSString *text, uint8_t **capture, int count);
static bool can_split_by_search(JSContext *ctx, JSValueConst pattern, JSValueConst text, JSValueConst limit);
static JSValue split_by_search(JSContext *ctx, JSValueConst pattern, JSValue text);
static JSValue share_json_string(JSContext *ctx, JSValueConst value);

/* context.c */
static void clear_async_context(JSRuntime *rt);
JSValue bind_async_context(JSContext *ctx, JSValueConst function);
static JSAtom calling_file(JSContext *ctx);
static const char *name_evaluated_code(JSContext *ctx);

/* `sqlite3 --serve-node`: one connection, for node:sqlite, which so has this SQLite's files and locks.

   A request is a letter, its values, and a line end. A value is a letter for its type, a length, `:` and that much text.
   Each reply is a line of JSON: {"error": ...} or {"result": ...}. Before it may come any number of {"call": ...}, for a
   function of the script's. The script may make further requests then, and ends the call with `=` or `!`. */
#include "posix.h"
#include "sqlite3.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#define MAX_SAFE_INTEGER 9007199254740991LL

struct value {
    /* n, i, d, t, or b for a blob in hex. */
    int type, length;
    char *text;
};

static sqlite3 *database;

static bool read_value(struct value *value) {
    value->type = getchar();
    if (value->type == '\n') return false;
    if (value->type == EOF || scanf("%d:", &value->length) != 1 || value->length < 0) exit(2);
    value->text = calloc(value->length + 1u, 1);
    if (value->text == NULL || fread(value->text, 1, value->length, stdin) != (size_t)value->length) exit(2);
    if (value->type != 'b') return true;
    value->length /= 2;
    for (int at = 0; at < value->length; at++) {
        int high = value->text[2 * at], low = value->text[2 * at + 1];
        value->text[at] = (high % 16 + high / 64 * 9) << 4 | (low % 16 + low / 64 * 9);
    }
    return true;
}

/* The caller frees it. */
static char *read_text(void) {
    struct value value;
    if (!read_value(&value)) exit(2);
    return value.text;
}

static int read_integer(void) {
    char *text = read_text();
    int number = atoi(text);
    free(text);
    return number;
}

static void write_text(const char *text, int length) {
    if (text == NULL) return (void)fputs("null", stdout);
    putchar('"');
    for (const unsigned char *at = (const unsigned char *)text; length < 0 ? *at : length-- > 0; at++) {
        if (*at < ' ' || *at == '"' || *at == '\\') printf("\\u%04x", *at);
        else putchar(*at);
    }
    putchar('"');
}

/* An integer that must not pass through a double is in an array, and a blob in an object. */
static void write_integer(sqlite3_int64 number, bool is_big) {
    printf(is_big || number > MAX_SAFE_INTEGER || number < -MAX_SAFE_INTEGER ? "[\"%lld\"]" : "%lld", number);
}

static void write_value(sqlite3_value *value, bool is_big) {
    int type = sqlite3_value_type(value);
    if (type == SQLITE_INTEGER) write_integer(sqlite3_value_int64(value), is_big);
    if (type == SQLITE_NULL) fputs("null", stdout);
    if (type == SQLITE_FLOAT) {
        double number = sqlite3_value_double(value);
        printf(isinf(number) ? number < 0 ? "-9e999" : "9e999" : "%.17g", number);
    }
    if (type == SQLITE_TEXT) {
        const char *text = (const char *)sqlite3_value_text(value);
        write_text(text, sqlite3_value_bytes(value));
    }
    if (type == SQLITE_BLOB) {
        const unsigned char *bytes = sqlite3_value_blob(value);
        fputs("{\"hex\":\"", stdout);
        for (int at = 0; at < 2 * sqlite3_value_bytes(value); at++) putchar("0123456789abcdef"[bytes[at / 2] >> (at % 2 ? 0 : 4) & 15]);
        fputs("\"}", stdout);
    }
}

/* Starts the reply. If it says yes, the caller writes the result. */
static bool succeeds(int code) {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return fputs("{\"result\":", stdout) >= 0;
    printf("{\"errcode\":%d,\"errstr\":\"%s\",\"error\":", sqlite3_extended_errcode(database), sqlite3_errstr(code));
    write_text(sqlite3_errmsg(database), -1);
    return false;
}

static void reply(int code) {
    if (succeeds(code)) fputs("null", stdout);
}

static sqlite3_stmt *read_statement(void) { return (sqlite3_stmt *)(intptr_t)read_integer(); }

static void open_database(void) {
    char *path = read_text();
    int flags = read_integer() ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    int code = sqlite3_open_v2(path, &database, flags | SQLITE_OPEN_URI, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_FKEY, read_integer(), NULL);
    int allows_double_quotes = read_integer();
    sqlite3_db_config(database, SQLITE_DBCONFIG_DQS_DML, allows_double_quotes, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_DQS_DDL, allows_double_quotes, NULL);
    sqlite3_busy_timeout(database, read_integer());
    free(path);
    getchar();
    reply(code);
}

/* Gives the statement, and the names of its parameters. */
static void prepare(const char *sql) {
    sqlite3_stmt *statement;
    if (!succeeds(sqlite3_prepare_v2(database, sql, -1, &statement, NULL))) return;
    printf("[%d", (int)(intptr_t)statement);
    for (int index = 1; index <= sqlite3_bind_parameter_count(statement); index++) {
        putchar(',');
        write_text(sqlite3_bind_parameter_name(statement, index), -1);
    }
    putchar(']');
}

static int bind(sqlite3_stmt *statement) {
    int code = SQLITE_OK, index = 0;
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    for (struct value value; read_value(&value); free(value.text)) {
        if (code != SQLITE_OK) continue;
        index++;
        if (value.type == 'n') code = sqlite3_bind_null(statement, index);
        if (value.type == 'i') code = sqlite3_bind_int64(statement, index, atoll(value.text));
        if (value.type == 'd') code = sqlite3_bind_double(statement, index, atof(value.text));
        if (value.type == 't') code = sqlite3_bind_text(statement, index, value.text, value.length, SQLITE_TRANSIENT);
        if (value.type == 'b') code = sqlite3_bind_blob(statement, index, value.text, value.length, SQLITE_TRANSIENT);
    }
    return code;
}

/* For each column its name, and with `is_whole` where it comes from. */
static void write_columns(sqlite3_stmt *statement, bool is_whole) {
    const char *(*facts[])(sqlite3_stmt *, int) = {
        sqlite3_column_name, sqlite3_column_origin_name, sqlite3_column_database_name, sqlite3_column_table_name, sqlite3_column_decltype,
    };
    putchar('[');
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        for (int fact = 0; fact < (is_whole ? 5 : 1); fact++) {
            if (column + fact > 0) putchar(',');
            write_text(facts[fact](statement, column), -1);
        }
    }
    putchar(']');
}

enum manner { BINDS = 1, RESETS = 2, BIG_INTEGERS = 4, DROPS_ROWS = 8 };

/* Sends up to a number of rows, or all for -1, each as {"row": ...}. Gives the columns, the changes and the last row id. */
static void step(void) {
    sqlite3_stmt *statement = read_statement();
    int manner = read_integer(), left = read_integer();
    int code = manner & BINDS ? bind(statement) : (getchar(), SQLITE_OK);
    while ((code == SQLITE_OK || code == SQLITE_ROW) && left-- != 0 && (code = sqlite3_step(statement)) == SQLITE_ROW) {
        if (manner & DROPS_ROWS) continue;
        fputs("{\"row\":[", stdout);
        for (int column = 0; column < sqlite3_column_count(statement); column++) {
            if (column > 0) putchar(',');
            write_value(sqlite3_column_value(statement, column), manner & BIG_INTEGERS);
        }
        fputs("]}\n", stdout);
    }
    if (manner & RESETS && code == SQLITE_ROW) code = sqlite3_reset(statement);
    if (!succeeds(code)) return;
    putchar('[');
    write_columns(statement, false);
    putchar(',');
    write_integer(sqlite3_changes64(database), manner & BIG_INTEGERS);
    putchar(',');
    write_integer(sqlite3_last_insert_rowid(database), manner & BIG_INTEGERS);
    putchar(']');
}

static int serve(void);

/* `group` tells the running aggregates apart. A negative function number asks for big integers. */
static void call_script(sqlite3_context *context, void *group, bool is_last, int count, sqlite3_value **args) {
    int function = (intptr_t)sqlite3_user_data(context);
    printf("{\"call\":%d,\"group\":%d,\"isLast\":%d,\"args\":[", abs(function), (int)(intptr_t)group, is_last);
    for (int index = 0; index < count; index++) {
        if (index > 0) putchar(',');
        write_value(args[index], function < 0);
    }
    fputs("]}\n", stdout);
    if (serve() != '=') sqlite3_result_error(context, "a function threw", -1);
    for (struct value value; read_value(&value); free(value.text)) {
        if (value.type == 'i') sqlite3_result_int64(context, atoll(value.text));
        if (value.type == 'd') sqlite3_result_double(context, atof(value.text));
        if (value.type == 't') sqlite3_result_text(context, value.text, value.length, SQLITE_TRANSIENT);
        if (value.type == 'b') sqlite3_result_blob(context, value.text, value.length, SQLITE_TRANSIENT);
    }
}

static void call_scalar(sqlite3_context *context, int count, sqlite3_value **args) { call_script(context, NULL, false, count, args); }

static void call_step(sqlite3_context *context, int count, sqlite3_value **args) {
    call_script(context, sqlite3_aggregate_context(context, 1), false, count, args);
}

static void call_final(sqlite3_context *context) { call_script(context, sqlite3_aggregate_context(context, 1), true, 0, NULL); }

static void add_function(void) {
    char *name = read_text();
    void *function = (void *)(intptr_t)read_integer();
    int count = read_integer(), flags = SQLITE_UTF8 | read_integer(), is_aggregate = read_integer();
    getchar();
    if (is_aggregate) reply(sqlite3_create_function(database, name, count, flags, function, NULL, call_step, call_final));
    else reply(sqlite3_create_function(database, name, count, flags, function, call_scalar, NULL, NULL));
    free(name);
}

/* The requests that take one text. */
static void use_text(int request) {
    char *text = read_text();
    getchar();
    if (request == 'x') reply(sqlite3_exec(database, text, NULL, NULL, NULL));
    if (request == 'p') prepare(text);
    if (request == 'l' && succeeds(SQLITE_OK)) write_text(sqlite3_db_filename(database, text), -1);
    if (request == 't' && succeeds(SQLITE_OK)) fputs(sqlite3_get_autocommit(database) ? "false" : "true", stdout);
    free(text);
}

/* The requests that take one statement. */
static void use_statement(int request) {
    sqlite3_stmt *statement = read_statement();
    getchar();
    if (request == 'f') sqlite3_finalize(statement);
    succeeds(SQLITE_OK);
    if (request == 'c') return write_columns(statement, true);
    char *sql = request == 'e' ? sqlite3_expanded_sql(statement) : NULL;
    write_text(sql, -1);
    sqlite3_free(sql);
}

/* Gives the letter that is no request, or EOF. */
static int serve(void) {
    for (;;) {
        fflush(stdout);
        int request = getchar();
        if (request == 'o') open_database();
        else if (request == 's') step();
        else if (request == 'u') add_function();
        else if (request > 0 && strchr("xplt", request)) use_text(request);
        else if (request > 0 && strchr("fce", request)) use_statement(request);
        else return request;
        fputs("}\n", stdout);
    }
}

int __real___main_argc_argv(int argc, char **argv);

int __wrap___main_argc_argv(int argc, char **argv) {
    if (argc != 2 || strcmp(argv[1], "--serve-node") != 0) return __real___main_argc_argv(argc, argv);
    static char buffer[1 << 16];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    serve();
    for (sqlite3_stmt *statement; database != NULL && (statement = sqlite3_next_stmt(database, NULL));) sqlite3_finalize(statement);
    return sqlite3_close(database);
}

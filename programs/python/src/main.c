/* The two halves of Python's start, and its end.
 *
 * The first half runs once for a build: it starts the interpreter and imports the common modules. Every process begins from
 * the memory that this leaves, so the second half must renew all that differs between processes. */
#include "posix.h"

#include "Python.h"
#include "embedded.h"
#include "pycore_interp.h"
#include "pycore_pylifecycle.h"
#include "pycore_runtime.h"
#include "sqlite3.h"

#include <wasi/libc-environ.h>

void __wasm_call_ctors(void);
int __main_void(void);

static void require(PyStatus status) {
    if (!PyStatus_Exception(status)) return;
    if (PyStatus_IsExit(status)) exit(status.exitcode);
    Py_ExitStatusException(status);
}

static PyObject *require_object(PyObject *result) {
    if (result != NULL) return result;
    /* The first half has no standard streams. */
    PyObject *error = PyErr_GetRaisedException();
    PySys_SetObject("stderr", PyFile_NewStdPrinter(2));
    PyErr_DisplayException(error);
    exit(1);
}

static PyObject *call(const char *module, const char *function) {
    return PyObject_CallMethod(require_object(PyImport_ImportModule(module)), function, NULL);
}

__attribute__((export_name("wardian-initialize"))) void initialize(void) {
    __wasm_call_ctors();
    setenv("LANG", "C.UTF-8", 1);
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    config._init_main = 0;
    config.site_import = 0;
    require(Py_InitializeFromConfig(&config));
    PyConfig_Clear(&config);
    PyObject *importer = require_object(Py_CompileString(library_importer, "<frozen importlib._bootstrap_external>", Py_file_input));
    PyObject *names = PyModule_GetDict(require_object(PyImport_AddModuleRef("_wardian_importer")));
    PyDict_SetItemString(names, "__builtins__", PyEval_GetBuiltins());
    require_object(PyEval_EvalCode(importer, names, names));
    require(_Py_InitializeMain());
    require_object(call("_wardian.preload", "preload"));
}

/* CPython's own code reads the command line, and runs what it names. */
int main(int count, char **args) {
    __wasilibc_initialize_environ();
    renew_signal_handlers();
    sqlite3_randomness(0, NULL);
    /* Unsettled again, so that `-X dev` is read. */
    _PyRuntime.preconfig.dev_mode = -1;
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    require(PyConfig_SetBytesArgv(&config, count, args));
    require(PyConfig_Read(&config));
    /* The preloaded interpreter has the codec's own name for it. */
    require(PyConfig_SetString(&config, &config.filesystem_encoding, L"utf-8"));
    if (_PyInterpreterState_SetConfig(&config) < 0) require_object(NULL);
    PyObject *startup = require_object(PyImport_ImportModule("_wardian.startup"));
    require_object(PyObject_CallMethod(startup, "begin", "uui", config.stdio_encoding, config.stdio_errors, config.buffered_stdio));
    PyConfig_Clear(&config);
    return Py_RunMain();
}

__attribute__((export_name("_start"))) void start(void) { exit(__main_void()); }

/* Taking the whole interpreter apart would touch every page of it, and take longer than most scripts. */
int __wrap_Py_FinalizeEx(void) {
    PyObject *is_flushed = call("_wardian.shutdown", "finish");
    if (is_flushed == NULL) PyErr_Print();
    return is_flushed == Py_True ? 0 : -1;
}

void __wrap_Py_Exit(int status) { exit(__wrap_Py_FinalizeEx() < 0 ? 120 : status); }

void __wrap__PyImport_Fini2(void) {}

void __wrap__PyRuntime_Finalize(void) {}

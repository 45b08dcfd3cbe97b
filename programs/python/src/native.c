/* The module `_wardian_native`: what our part of Python's library needs from C. */
#include "posix.h"
#include "wardian.h"

#include "Python.h"
#include "embedded.h"

extern char **environ;
extern PyMethodDef thread_functions[];
PyObject *make_immortal(PyObject *module, PyObject *root);

static PyObject *library(PyObject *module, PyObject *unused) {
    return PyMemoryView_FromMemory((char *)library_data, library_size, PyBUF_READ);
}

static PyObject *environment(PyObject *module, PyObject *unused) {
    PyObject *settings = PyList_New(0);
    for (char **setting = environ; settings != NULL && setting != NULL && *setting != NULL; setting++) {
        PyObject *bytes = PyBytes_FromString(*setting);
        if (bytes == NULL || PyList_Append(settings, bytes) < 0) Py_CLEAR(settings);
        Py_XDECREF(bytes);
    }
    return settings;
}

static PyObject *spawn(PyObject *module, PyObject *request) {
    char *text;
    Py_ssize_t length;
    int pid;
    if (PyBytes_AsStringAndSize(request, &text, &length) < 0) return NULL;
    errno = wardian_spawn(text, length, &pid);
    return errno == 0 ? PyLong_FromLong(pid) : PyErr_SetFromErrno(PyExc_OSError);
}

static PyObject *memory_size(PyObject *module, PyObject *unused) {
    return PyLong_FromUnsignedLongLong(__builtin_wasm_memory_size(0) * 65536ull);
}

static int is_watching_signals;

/* The interpreter runs this between instructions for as long as it asks again, which slows it several times over. */
static int look_for_signals(void *unused) {
    static unsigned calls;
    if (++calls % 4096 == 0) take_signals();
    return is_watching_signals ? Py_AddPendingCall(look_for_signals, NULL) : 0;
}

static PyObject *watch_signals(PyObject *module, PyObject *wanted) {
    int was_watching = is_watching_signals;
    is_watching_signals = wanted == Py_True;
    if (is_watching_signals && !was_watching) Py_AddPendingCall(look_for_signals, NULL);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"library", library, METH_NOARGS, "The packed library."},
    {"environment", environment, METH_NOARGS, "Each NAME=VALUE of the process, as bytes."},
    {"make_immortal", make_immortal, METH_O, "Makes immortal all that can be reached from an object."},
    {"memory_size", memory_size, METH_NOARGS, "The bytes of memory that the process has."},
    {"spawn", spawn, METH_O, "Starts the process that a request describes, and gives its pid."},
    {"watch_signals", watch_signals, METH_O, "Whether to take signals also in a loop that makes no system call."},
    {NULL},
};

PyObject *PyInit__wardian_native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_wardian_native", NULL, -1, functions};
    PyObject *module = PyModule_Create(&definition);
    if (module != NULL && PyModule_AddFunctions(module, thread_functions) < 0) Py_CLEAR(module);
    return module;
}

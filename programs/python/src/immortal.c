/* Makes the preloaded objects immortal. Counting a reference writes to an object, and each page that a process writes is copied. */
#include "Python.h"

/* Immortality is also the mark of having been found. */
static int find(PyObject *object, void *unvisited) {
    if (object == NULL || _Py_IsImmortal(object)) return 0;
    object->ob_refcnt = _Py_IMMORTAL_REFCNT;
    return PyList_Append(unvisited, object);
}

/* The collector's own traversal leaves out what can be in no cycle. */
static int find_parts(PyObject *object, PyObject *unvisited) {
    int failed = 0;
    if (PyCode_Check(object)) {
        PyCodeObject *code = (PyCodeObject *)object;
        PyObject *parts[] = {code->co_consts, code->co_names, code->co_localsplusnames, code->co_filename, code->co_name};
        for (size_t index = 0; index < Py_ARRAY_LENGTH(parts); index++) failed |= find(parts[index], unvisited);
    }
    PyObject *key;
    for (Py_ssize_t at = 0; PyDict_Check(object) && PyDict_Next(object, &at, &key, NULL);) failed |= find(key, unvisited);
    return failed | (PyObject_IS_GC(object) ? Py_TYPE(object)->tp_traverse(object, find, unvisited) : 0);
}

PyObject *make_immortal(PyObject *module, PyObject *root) {
    PyObject *found = PyList_New(0);
    int failed = found == NULL || find(root, found);
    for (Py_ssize_t index = 0; !failed && index < PyList_GET_SIZE(found); index++) {
        failed = find_parts(PyList_GET_ITEM(found, index), found);
    }
    Py_XDECREF(found);
    return failed ? NULL : Py_None;
}

/* An interpreter with no library, which compiles the library while Wardian is built.
 *
 * It reads a file name and a source, each ended by NUL, again and again. For each it writes a length in four bytes and
 * the marshalled code; or a length of 0, for a source that cannot be compiled without the library. */
#include "Python.h"
#include "marshal.h"
#include "pycore_import.h"

const struct _frozen *PyImport_FrozenModules, *_PyImport_FrozenBootstrap, *_PyImport_FrozenStdlib, *_PyImport_FrozenTest;
const struct _module_alias *_PyImport_FrozenAliases;
struct _inittab _PyImport_Inittab[] = {{NULL, NULL}};

int main(void) {
    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    config._install_importlib = 0;
    config._init_main = 0;
    config.use_hash_seed = 1;
    PyStatus status = Py_InitializeFromConfig(&config);
    if (PyStatus_Exception(status)) Py_ExitStatusException(status);

    char *name = NULL, *source = NULL;
    size_t name_size, source_size;
    while (getdelim(&name, &name_size, '\0', stdin) > 0 && getdelim(&source, &source_size, '\0', stdin) > 0) {
        PyObject *code = Py_CompileStringExFlags(source, name, Py_file_input, NULL, 0);
        PyObject *bytes = code == NULL ? NULL : PyMarshal_WriteObjectToString(code, Py_MARSHAL_VERSION);
        PyErr_Clear();
        uint32_t length = bytes == NULL ? 0 : PyBytes_GET_SIZE(bytes);
        fwrite(&length, sizeof length, 1, stdout);
        if (bytes != NULL) fwrite(PyBytes_AS_STRING(bytes), 1, length, stdout);
        Py_XDECREF(code);
        Py_XDECREF(bytes);
    }
    return fflush(stdout) != 0;
}

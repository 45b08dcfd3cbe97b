/* Where the interpreter and its library are. This takes the place of CPython's search for them. */
#include "Python.h"
#include "pycore_initconfig.h"

#define LIBRARY L"/usr/lib/python3.13"

static PyStatus add_python_path(PyConfig *config) {
    PyStatus status = PyStatus_Ok();
    const wchar_t *rest = config->use_environment ? config->pythonpath_env : NULL;
    while (rest != NULL && !PyStatus_Exception(status)) {
        size_t length = wcscspn(rest, L":");
        wchar_t *entry = PyMem_RawCalloc(length + 1, sizeof *entry);
        if (entry == NULL) return PyStatus_NoMemory();
        status = PyWideStringList_Append(&config->module_search_paths, wmemcpy(entry, rest, length));
        PyMem_RawFree(entry);
        rest = rest[length] == L':' ? rest + length + 1 : NULL;
    }
    return status;
}

PyStatus _PyConfig_InitPathConfig(PyConfig *config, int compute_path_config) {
    if (config->module_search_paths_set) return PyStatus_Ok();
    config->module_search_paths_set = 1;
    struct {
        wchar_t **field;
        const wchar_t *value;
    } settings[] = {
        {&config->program_name, config->orig_argv.length > 0 ? config->orig_argv.items[0] : L"python3"},
        {&config->executable, L"/usr/bin/python3"},
        {&config->base_executable, L"/usr/bin/python3"},
        {&config->prefix, L"/usr"},
        {&config->base_prefix, L"/usr"},
        {&config->exec_prefix, L"/usr"},
        {&config->base_exec_prefix, L"/usr"},
        {&config->platlibdir, L"lib"},
        {&config->stdlib_dir, LIBRARY},
    };
    PyStatus status = add_python_path(config);
    for (size_t index = 0; index < Py_ARRAY_LENGTH(settings) && !PyStatus_Exception(status); index++) {
        status = PyConfig_SetString(config, settings[index].field, settings[index].value);
    }
    return PyStatus_Exception(status) ? status : PyWideStringList_Append(&config->module_search_paths, LIBRARY);
}

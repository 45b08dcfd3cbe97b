/* The library, and the modules that Python needs before it can import anything. The recipe makes these files. */
#include "Python.h"
#include "embedded.h"
#include "pycore_import.h"

static const unsigned char bootstrap[] = {
#embed "importlib._bootstrap.code"
};
static const unsigned char bootstrap_external[] = {
#embed "importlib._bootstrap_external.code"
};
static const unsigned char zipimport[] = {
#embed "zipimport.code"
};

const char library_data[] = {
#embed "library.data"
};
const size_t library_size = sizeof library_data;

const char library_importer[] = {
#embed "importer.py"
    , 0};

static const struct _frozen needed[] = {
    {"_frozen_importlib", bootstrap, sizeof bootstrap, 0},
    {"_frozen_importlib_external", bootstrap_external, sizeof bootstrap_external, 0},
    {"zipimport", zipimport, sizeof zipimport, 0},
    {NULL},
};
static const struct _frozen none[] = {{NULL}};
static const struct _module_alias aliases[] = {
    {"_frozen_importlib", "importlib._bootstrap"},
    {"_frozen_importlib_external", "importlib._bootstrap_external"},
    {NULL},
};

const struct _frozen *PyImport_FrozenModules = NULL;
const struct _frozen *_PyImport_FrozenBootstrap = needed, *_PyImport_FrozenStdlib = none, *_PyImport_FrozenTest = none;
const struct _module_alias *_PyImport_FrozenAliases = aliases;

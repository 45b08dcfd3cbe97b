"""What `sysconfig` tells of this build."""

build_time_vars = {
    "ABIFLAGS": "",
    "BINDIR": "/usr/bin",
    "EXE": "",
    "EXT_SUFFIX": ".cpython-313-wasm32-wasi.so",
    "HOST_GNU_TYPE": "wasm32-unknown-wasip1",
    "LDVERSION": "3.13",
    "LIBDEST": "/usr/lib/python3.13",
    "MACHDEP": "linux",
    "Py_DEBUG": 0,
    "Py_GIL_DISABLED": 0,
    "SIZEOF_VOID_P": 4,
    "SOABI": "cpython-313-wasm32-wasi",
    "TZPATH": "/usr/share/zoneinfo",
    "VERSION": "3.13",
    "WITH_DOC_STRINGS": 1,
}

/* Threads that take turns on one native stack.
 *
 * WebAssembly cannot switch stacks. But a call from Python to Python uses none: its frame is in the thread state's own memory,
 * and linked to its caller's. So a thread whose frames are all of that kind can be set aside. `detach` links the running
 * function to the bottom of the chain, so that its return leaves the interpreter with the frames between untouched, and `attach`
 * links a new function to the top, so that its return goes on where the first left off. `_wardian/threads.py` does the rest. */
#include "Python.h"
#include "pycore_pythread.h"
#include "pycore_frame.h"

struct thread {
    PyThreadState *state;
    unsigned long ident;
    /* The frames that are set aside, or NULL. */
    _PyInterpreterFrame *top, *bottom;
    int recursion_left;
};

/* NULL for the main thread. */
static struct thread *running;

PyThread_ident_t __real_PyThread_get_thread_ident_ex(void);

PyThread_ident_t __wrap_PyThread_get_thread_ident_ex(void) {
    return running == NULL ? __real_PyThread_get_thread_ident_ex() : running->ident;
}

unsigned long __wrap_PyThread_get_thread_ident(void) { return __wrap_PyThread_get_thread_ident_ex(); }

/* One that is dropped in mid-run keeps its frames, as a daemon thread does at exit. */
static void drop_thread(PyObject *capsule) {
    struct thread *thread = PyCapsule_GetPointer(capsule, "thread");
    if (thread->top != NULL) return;
    PyThreadState_Clear(thread->state);
    PyThreadState_Delete(thread->state);
    PyMem_Free(thread);
}

static PyObject *new_thread(PyObject *module, PyObject *ident) {
    struct thread *thread = PyMem_Calloc(1, sizeof *thread);
    if (thread == NULL || (thread->state = PyThreadState_New(PyInterpreterState_Get())) == NULL) return PyErr_NoMemory();
    thread->ident = thread->state->thread_id = PyLong_AsUnsignedLong(ident);
    return PyCapsule_New(thread, "thread", drop_thread);
}

static PyObject *run_in(PyObject *module, PyObject *args) {
    PyObject *capsule, *function;
    if (!PyArg_ParseTuple(args, "OO!", &capsule, &PyFunction_Type, &function)) return NULL;
    struct thread *thread = PyCapsule_GetPointer(capsule, "thread"), *caller = running;
    if (thread == NULL) return NULL;
    running = thread;
    PyThreadState *caller_state = PyThreadState_Swap(thread->state);
    PyObject *result = PyObject_CallNoArgs(function);
    PyObject *error = PyErr_GetRaisedException();
    running = caller;
    PyThreadState_Swap(caller_state);
    if (result == NULL) {
        PyErr_SetRaisedException(error);
        return NULL;
    }
    Py_DECREF(result);
    return PyBool_FromLong(thread->top == NULL);
}

static PyObject *detach(PyObject *module, PyObject *unused) {
    if (running == NULL) Py_RETURN_FALSE;
    _PyInterpreterFrame *frame = running->state->current_frame, *bottom = frame;
    while (bottom->previous->owner != FRAME_OWNED_BY_CSTACK) bottom = bottom->previous;
    _PyInterpreterFrame *entry = bottom->previous;
    /* Otherwise some C function lies below, and is waiting for a result. */
    if (entry->previous != NULL || bottom == frame) Py_RETURN_FALSE;
    running->top = frame->previous;
    running->bottom = bottom;
    running->recursion_left = running->state->py_recursion_remaining;
    running->state->py_recursion_remaining = running->state->py_recursion_limit - 1;
    bottom->previous = NULL;
    frame->previous = entry;
    Py_RETURN_TRUE;
}

static PyObject *attach(PyObject *module, PyObject *unused) {
    if (running == NULL || running->top == NULL) return PyErr_Format(PyExc_RuntimeError, "no frames are set aside");
    _PyInterpreterFrame *frame = running->state->current_frame;
    running->bottom->previous = frame->previous;
    frame->previous = running->top;
    running->state->py_recursion_remaining = running->recursion_left;
    running->top = running->bottom = NULL;
    Py_RETURN_TRUE;
}

/* Set once there are threads. It gives the bytes of a read, or None when the read can be made at once. */
static PyObject *reader;

static PyObject *set_reader(PyObject *module, PyObject *function) {
    Py_XSETREF(reader, Py_NewRef(function));
    Py_RETURN_NONE;
}

Py_ssize_t __real__Py_read(int descriptor, void *buffer, size_t size);

Py_ssize_t __wrap__Py_read(int descriptor, void *buffer, size_t size) {
    PyObject *data = reader == NULL ? Py_None : PyObject_CallFunction(reader, "in", descriptor, (Py_ssize_t)size);
    if (data == Py_None) return __real__Py_read(descriptor, buffer, size);
    /* Callers take some values of it to mean that nothing was raised. */
    errno = EIO;
    if (data == NULL) return -1;
    Py_ssize_t count = Py_MIN((Py_ssize_t)size, PyBytes_Size(data));
    if (count > 0) memcpy(buffer, PyBytes_AS_STRING(data), count);
    Py_DECREF(data);
    return count;
}

PyMethodDef thread_functions[] = {
    {"set_reader", set_reader, METH_O, "Has a function of a descriptor and a size see every read first."},
    {"new_thread", new_thread, METH_O, "The state of a thread with this ident."},
    {"run_in", run_in, METH_VARARGS, "Calls a function in a thread, and says whether that has ended."},
    {"detach", detach, METH_NOARGS, "Makes the caller return out of its thread, if it can, and says whether it will."},
    {"attach", attach, METH_NOARGS, "Makes the caller return to the frames that were set aside."},
    {NULL},
};

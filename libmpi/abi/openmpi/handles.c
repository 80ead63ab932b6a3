/* The objects whose addresses are the predefined handles, and the tables that lead to and from
 * them. */
#include "libmpi/abi/abi.h"

/* The loader warns at each start if an object is larger than the executable's copy of it. */
enum {
    BYTES_OF_MPI_Comm = 512,
    BYTES_OF_MPI_Datatype = 512,
    BYTES_OF_MPI_Errhandler = 1024,
    BYTES_OF_MPI_File = 1536,
    BYTES_OF_MPI_Group = 256,
    BYTES_OF_MPI_Info = 256,
    BYTES_OF_MPI_Message = 256,
    BYTES_OF_MPI_Op = 2048,
    BYTES_OF_MPI_Request = 256,
    BYTES_OF_MPI_Session = 512,
    BYTES_OF_MPI_Win = 512,
};

/* Open MPI's further objects for types that are the same as others. No integer is below 0. */
#define EACH_SYNONYM(DO)                                                   \
    DO(LAM_ID_C_FLOAT_COMPLEX, MPI_Datatype, ompi_mpi_c_complex, -1)       \
    DO(LAM_ID_C_LONG_DOUBLE_COMPLEX, MPI_Datatype, ompi_mpi_ldblcplex, -1) \
    DO(LAM_ID_COMPLEX4, MPI_Datatype, ompi_mpi_c_short_float_complex, 75)  \
    DO(LAM_ID_COMPLEX4, MPI_Datatype, ompi_mpi_cxx_sfltcplex, 76)

#define DEFINE(id, Handle, object, integer) \
    __attribute__((visibility("default"))) char(object)[BYTES_OF_##Handle];
EACH_SYNONYM(DEFINE)
LAM_EACH_PREDEFINED(DEFINE)

/* Of the rows for one id, the last gives the handle that the library returns. */
#define ROW(id, Handle, object, integer) {object, id, LAM_OPENMPI_##Handle, integer},
static const struct predefined_handle {
    void *object;
    enum lam_id id;
    enum lam_openmpi_handle_type type;
    int integer;
} predefined_handles[] = {EACH_SYNONYM(ROW) LAM_EACH_PREDEFINED(ROW)};

_Static_assert(LAM_LENGTH(predefined_handles) < LAM_OPENMPI_SPARE_SLOTS, "a search always ends");

enum { MOST_INTEGERS = 80 };

struct lam_openmpi_predefined lam_openmpi_predefined;
static void *handle_of_integer[LAM_OPENMPI_HANDLE_TYPES][MOST_INTEGERS];
static uint8_t integer_of_id[LAM_FIRST_INDEX];

/* It runs before the library's other constructors. */
__attribute__((constructor(101))) static void fill_tables(void)
{
    for (size_t i = 0; i < LAM_LENGTH(predefined_handles); i++) {
        const struct predefined_handle *row = &predefined_handles[i];
        uintptr_t handle = (uintptr_t)row->object, slot = lam_openmpi_hash(handle);
        while (lam_openmpi_predefined.handle_in_slot[slot])
            slot++;
        lam_openmpi_predefined.handle_in_slot[slot] = handle;
        lam_openmpi_predefined.id_in_slot[slot] = (uint16_t)row->id;
        lam_openmpi_predefined.handle_of_id[row->id] = handle;
        if (row->integer >= 0) {
            handle_of_integer[row->type][row->integer] = row->object;
            integer_of_id[row->id] = (uint8_t)row->integer;
        }
    }
}

/* The handle for a small integer that names nothing. It keeps the integer for the error message. */
#define GARBAGE_MARK (LAM_OPENMPI_INDEX_MARK << 1)

int lam_binding_handle_to_int(uintptr_t handle)
{
    uintptr_t mark = handle & ~(uintptr_t)UINT32_MAX;
    if (mark == LAM_OPENMPI_INDEX_MARK || mark == GARBAGE_MARK)
        return (int)handle;
    uintptr_t id = lam_openmpi_index(handle);
    return id > 0 && id < LAM_FIRST_INDEX ? integer_of_id[id] : -1;
}

void *lam_binding_handle_from_int(enum lam_openmpi_handle_type type, int number)
{
    unsigned bits = (unsigned)number;
    if (bits < MOST_INTEGERS && handle_of_integer[type][bits])
        return handle_of_integer[type][bits];
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (void *)(bits | (bits < LAM_FIRST_INDEX ? GARBAGE_MARK : LAM_OPENMPI_INDEX_MARK));
}

/* The calls of the standard's chapter on the ABI. */
#include "api/env.h"
#include "libmpi/info/info.h"

int lam_abi_get_version(int *major, int *minor)
{
    if (!major || !minor)
        return lam_raise_null("MPI_Abi_get_version", major ? "abi_minor" : "abi_major");
    *major = MPI_ABI_VERSION;
    *minor = MPI_ABI_SUBVERSION;
    return MPI_SUCCESS;
}

int lam_abi_get_info(struct lam_info **info)
{
    *info = lam_info_copy(NULL);
    lam_info_store_number(*info, "mpi_aint_size", sizeof(MPI_Aint));
    lam_info_store_number(*info, "mpi_count_size", sizeof(MPI_Count));
    lam_info_store_number(*info, "mpi_offset_size", sizeof(MPI_Offset));
    return MPI_SUCCESS;
}

/* The library's Fortran datatypes are fixed when it is built, with gfortran's default kinds. The
 * standard has such a library describe them, and refuse to be told otherwise. */

int lam_abi_get_fortran_info(struct lam_info **info)
{
    static const struct {
        const char *key;
        enum lam_id type;
    } optional[] = {
        {"mpi_logical1_supported", LAM_ID_LOGICAL1},
        {"mpi_logical2_supported", LAM_ID_LOGICAL2},
        {"mpi_logical4_supported", LAM_ID_LOGICAL4},
        {"mpi_logical8_supported", LAM_ID_LOGICAL8},
        {"mpi_logical16_supported", LAM_ID_LOGICAL16},
        {"mpi_integer1_supported", LAM_ID_INTEGER1},
        {"mpi_integer2_supported", LAM_ID_INTEGER2},
        {"mpi_integer4_supported", LAM_ID_INTEGER4},
        {"mpi_integer8_supported", LAM_ID_INTEGER8},
        {"mpi_integer16_supported", LAM_ID_INTEGER16},
        {"mpi_real2_supported", LAM_ID_REAL2},
        {"mpi_real4_supported", LAM_ID_REAL4},
        {"mpi_real8_supported", LAM_ID_REAL8},
        {"mpi_real16_supported", LAM_ID_REAL16},
        {"mpi_complex4_supported", LAM_ID_COMPLEX4},
        {"mpi_complex8_supported", LAM_ID_COMPLEX8},
        {"mpi_complex16_supported", LAM_ID_COMPLEX16},
        {"mpi_complex32_supported", LAM_ID_COMPLEX32},
        {"mpi_double_complex_supported", LAM_ID_DOUBLE_COMPLEX},
    };
    *info = lam_info_copy(NULL);
    lam_info_store_number(*info, "mpi_logical_size", sizeof(int));
    lam_info_store_number(*info, "mpi_integer_size", sizeof(int));
    lam_info_store_number(*info, "mpi_real_size", sizeof(float));
    lam_info_store_number(*info, "mpi_double_precision_size", sizeof(double));
    for (size_t i = 0; i < LAM_LENGTH(optional); i++) {
        bool exists = lam_object_find(optional[i].type, LAM_KIND_TYPE);
        lam_info_store(*info, optional[i].key, exists ? "true" : "false");
    }
    return MPI_SUCCESS;
}

int lam_abi_set_fortran_info(void)
{
    return lam_fail(MPI_ERR_ABI, "the sizes of the Fortran types are set already");
}

static int check_booleans(int bytes, const void *true_value, const void *false_value)
{
    if (bytes < 1 || bytes > 16 || (bytes & (bytes - 1)) != 0)
        return lam_fail(MPI_ERR_ARG, "logical_size is %d, but must be 1, 2, 4, 8 or 16", bytes);
    if (!true_value || !false_value)
        return lam_arg_null(true_value ? "logical_false" : "logical_true");
    return MPI_SUCCESS;
}

int lam_abi_get_fortran_booleans(int bytes, void *true_value, void *false_value, bool *is_set)
{
    int rc = check_booleans(bytes, true_value, false_value);
    if (rc != MPI_SUCCESS)
        return rc;
    memset(false_value, 0, (size_t)bytes);
    memset(true_value, 0, (size_t)bytes);
    ((char *)true_value)[__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0 : bytes - 1] = 1;
    *is_set = true;
    return MPI_SUCCESS;
}

int lam_abi_set_fortran_booleans(int bytes, void *true_value, void *false_value)
{
    int rc = check_booleans(bytes, true_value, false_value);
    return rc != MPI_SUCCESS ? rc : lam_fail(MPI_ERR_ABI, "the Fortran booleans are set already");
}

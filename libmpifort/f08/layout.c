/* Reads descriptors. */
#include "libmpifort/f08/layout.h"

#include <ISO_Fortran_binding.h>

void lam_fortran_read_descriptor(const CFI_cdesc_t *descriptor, struct lam_fortran_layout *layout)
{
    layout->base = descriptor->base_addr;
    layout->element_bytes = (MPI_Count)descriptor->elem_len;
    layout->elements = 1;
    layout->contiguous = true;
    layout->rank = (unsigned char)descriptor->rank;
    for (int i = 0; i < layout->rank; i++) {
        CFI_dim_t dimension = descriptor->dim[i];
        layout->dimensions[i] = (struct lam_fortran_dimension){dimension.extent, dimension.sm};
        if (dimension.extent > 1 && dimension.sm != layout->elements * layout->element_bytes)
            layout->contiguous = false;
        /* An array of assumed size, which is contiguous, ends in an extent of -1. */
        layout->elements *= dimension.extent > 0 ? dimension.extent : 0;
    }
    layout->contiguous |= layout->elements == 0 || layout->element_bytes == 0;
}

LAM_FORTRAN_EXPORT void pmpi_sizeof_(void *descriptor, MPI_Fint *size, MPI_Fint *ierror)
{
    struct lam_fortran_layout layout;
    lam_fortran_describe_(descriptor, &layout);
    *size = (MPI_Fint)layout.element_bytes;
    if (ierror)
        *ierror = MPI_SUCCESS;
}
LAM_FORTRAN_ALIAS(mpi_sizeof_, pmpi_sizeof_);
LAM_FORTRAN_ALIAS(mpi_sizeof__, pmpi_sizeof_);
LAM_FORTRAN_ALIAS(mpi_sizeof_f08ts_, pmpi_sizeof_);
LAM_FORTRAN_ALIAS(pmpi_sizeof_f08ts_, pmpi_sizeof_);

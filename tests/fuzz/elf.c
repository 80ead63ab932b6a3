/* However an executable is damaged, the daemon finds a list of names in it, or none. */
#include "lamd/exec/linkage.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char sound[1 << 16], sample[sizeof sound];
    static size_t length;
    if (!length)
        length = read_sample("/bin/true", sound, sizeof sound);
    damage(memcpy(sample, sound, length), length, data, size % 64);
    const char *path = file_holding(sample, size > 256 ? size * 8 % length : length);

    struct lam_linkage linkage = lam_linkage_read(path);
    assert(linkage.run_path <= linkage.names_bytes && linkage.names[linkage.names_bytes] == '\0');
    lam_linkage_mentions(&linkage, "libmpi");
    lam_linkage_names(&linkage, "MPI_Init");
    lam_linkage_holds_mpi(path);
    free(linkage.names);
    return 0;
}

/* usage: plugins LIBRARY...
 * Loads each library with RTLD_LOCAL, as an interpreter does, calls its plugin(), and unloads it.
 */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    MPI_Init(NULL, NULL);
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        void (*plugin)(void) = library ? dlsym(library, "plugin") : NULL;
        if (!plugin) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
        plugin();
        dlclose(library);
    }
    return MPI_Finalize();
}

/* Chooses the module whose driver the program has loaded. */
#include "libmpi/gpu/driver.h"

#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

_Atomic(const struct lam_gpu_ops *) lam_gpu;
struct lam_gpu_settings lam_gpu_settings;

static const struct lam_ssi_param params[] = {
    {.name = "piece",
     .value = &lam_gpu_settings.piece_bytes,
     .initial = 512 << 10,
     .min = 4 << 10,
     .max = 64 << 20,
     .help = "Bytes in each of the 16 pinned areas through which GPU memory is staged"},
    {.name = "ipc",
     .value = &lam_gpu_settings.uses_ipc,
     .initial = 1,
     .max = 1,
     .help = "0 stages long messages between the GPUs of one node, too"},
    {0},
};
static const struct lam_ssi_module settings = {.kind = LAM_SSI_GPU, .params = params};
LAM_SSI_REGISTER(settings);

struct driver_search {
    const char *name;
    char *path;
};

static int match(struct dl_phdr_info *file, size_t size, void *context)
{
    (void)size;
    struct driver_search *search = context;
    if (lam_text_after(basename(file->dlpi_name), search->name))
        search->path = lam_format("%s", file->dlpi_name);
    return search->path != NULL;
}

/* The hold on the library is kept, so that its functions stay. */
static void *open_if_loaded(const char *name)
{
    struct driver_search search = {.name = name};
    dl_iterate_phdr(match, &search);
    void *library = search.path ? dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    free(search.path);
    return library;
}

bool lam_gpu_look(void)
{
    static pthread_mutex_t binding = PTHREAD_MUTEX_INITIALIZER;
    const struct lam_ssi_module *modules[4];
    size_t count =
        lam_ssi_rank(LAM_SSI_GPU, NULL, modules, LAM_LENGTH(modules), &(struct lam_error){0});
    for (size_t i = 0; i < count && !lam_gpu; i++) {
        const struct lam_gpu_ops *ops = modules[i]->ops;
        void *library = open_if_loaded(ops->library);
        if (!library)
            continue;
        pthread_mutex_lock(&binding);
        if (!lam_gpu && ops->bind(library))
            lam_gpu = ops;
        pthread_mutex_unlock(&binding);
    }
    return lam_gpu;
}

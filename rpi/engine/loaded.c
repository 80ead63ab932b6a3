/* Opens a module's file, and gives the module its settings. */
#include "rpi/engine/loaded.h"

#include "liblam/util/memory.h"

#include <dlfcn.h>

static int check(const struct lam_rpi_module *definition, struct lam_error *error)
{
    if (!definition)
        return lam_error_set(error, "it does not define lam_rpi_module");
    if (definition->version != LAM_RPI_VERSION)
        return lam_error_set(error,
                             "it was built for version %d of rpi.h, and this Lamina has version "
                             "%d. Build it again with this Lamina's header; the changelog says "
                             "what has changed",
                             definition->version, LAM_RPI_VERSION);
    if (!definition->start || !definition->send || !definition->poll)
        return lam_error_set(error, "it lacks start, send or poll");
    if (!definition->get != !definition->expose || !definition->get != !definition->conceal)
        return lam_error_set(error, "it must have all of expose, conceal and get, or none");
    for (const struct lam_rpi_param *param = definition->params; param && param->name; param++)
        if (!param->value == !param->text || !param->help)
            return lam_error_set(error, "its parameter %s needs help, and a value or a text",
                                 param->name);
    return 0;
}

static const struct lam_ssi_param *params_of(struct lam_loaded *loaded)
{
    const struct lam_ssi_param common[] = {
        LAM_RPI_PARAMS(loaded->settings, 50, 2000),
        {.name = "shared_memory",
         .value = &loaded->settings.shared_memory,
         .initial = 1,
         .max = 1,
         .help = "0 makes this module carry the messages within a node too"},
    };
    const struct lam_rpi_param *own = loaded->definition->params;
    size_t count = 0;
    while (own && own[count].name)
        count++;
    struct lam_ssi_param *params = lam_allocate(LAM_LENGTH(common) + count + 1, sizeof *params);
    memcpy(params, common, sizeof common);
    for (size_t i = 0; i < count; i++)
        params[LAM_LENGTH(common) + i] = (struct lam_ssi_param){
            .name = own[i].name,
            .value = own[i].value,
            .initial = own[i].initial,
            .min = own[i].min,
            .max = own[i].max,
            .text = own[i].text,
            .initial_text = own[i].initial_text ? own[i].initial_text : "",
            .help = own[i].help,
        };
    return params;
}

const struct lam_ssi_module *lam_loaded_open(const char *name, const char *file,
                                             struct lam_error *error)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        lam_error_set(error, "%s", dlerror());
        return NULL;
    }
    const struct lam_rpi_module *definition = dlsym(library, "lam_rpi_module");
    if (check(definition, error) < 0) {
        lam_error_prefix(error, "%s", file);
        dlclose(library);
        return NULL;
    }
    struct lam_loaded *loaded = lam_allocate(1, sizeof *loaded);
    loaded->definition = definition;
    loaded->module = (struct lam_ssi_module){.kind = LAM_SSI_RPI,
                                             .name = lam_format("%s", name),
                                             .params = params_of(loaded),
                                             .priority = -1,
                                             .ops = &loaded->ops};
    lam_loaded_adapt(loaded);
    return &loaded->module;
}

/* Any text is either refused as an application schema, or yields contexts with a program. */
#include "liblam/util/lines.h"
#include "tests/fuzz/fuzz.h"
#include "tools/mpirun/options.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct lam_error error;
    struct lam_options options = {0};
    if (lam_lines_parse("schema", (const char *)data, size, lam_options_add_line, &options,
                        &error) == 0)
        for (int i = 0; i < options.context_count; i++)
            assert(options.contexts[i].program.arguments[0] &&
                   options.contexts[i].program.count >= 0);
    assert(!options.own_universe && !options.schema);
    lam_options_destroy(&options);
    return 0;
}

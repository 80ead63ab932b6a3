/* Sends findings to mpirun. */
#include "libmpi/check/finding.h"

#include "liblam/protocol/note.h"
#include "liblam/rank/runtime.h"
#include "liblam/util/array.h"
#include "libmpi/comm/context.h"

#include <stdarg.h>

static bool is_new(uint64_t key)
{
    static uint64_t *keys;
    static size_t count;
    for (size_t i = 0; i < count; i++)
        if (keys[i] == key)
            return false;
    *LAM_ARRAY_APPEND(keys, count) = key;
    return true;
}

static LAM_PRINTF(4, 0) void send_note(enum lam_note kind, const struct lam_site *first,
                                       const struct lam_site *second, const char *format,
                                       va_list values)
{
    uint64_t key = lam_context_mix((uintptr_t)format, first->key);
    if (!is_new(lam_context_mix(key, second ? second->key : 0)))
        return;
    struct lam_error text;
    lam_error_vset(&text, format, values);
    struct lam_wire note = {0};
    lam_wire_put_number(&note, kind);
    lam_wire_put_text(&note, format);
    lam_wire_put_text(&note, text.text);
    lam_wire_put_raw(&note, first, sizeof *first);
    if (second)
        lam_wire_put_raw(&note, second, sizeof *second);
    lam_runtime_note(&note);
}

void lam_finding_report(const struct lam_site *first, const struct lam_site *second,
                        const char *format, ...)
{
    va_list values;
    va_start(values, format);
    send_note(LAM_NOTE_FINDING, first, second, format, values);
    va_end(values);
}

void lam_finding_report_leak(const struct lam_site *site, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    send_note(LAM_NOTE_LEAK, site, NULL, format, values);
    va_end(values);
}

/* Cuts a text file into lines. */
#include "liblam/util/lines.h"

#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char byte_order_mark[] = "\xef\xbb\xbf";

int lam_lines_parse(const char *origin, const char *text, size_t bytes, lam_line_handler *handle,
                    void *context, struct lam_error *error)
{
    if (bytes > LAM_LINES_MAX_BYTES)
        return lam_error_set(error, "%s is larger than the limit of %d MiB", origin,
                             LAM_LINES_MAX_BYTES >> 20);
    if (memchr(text, '\0', bytes))
        return lam_error_set(
            error, "%s holds NUL bytes, so it is binary or UTF-16; save it as UTF-8", origin);
    char *copy = memcpy(lam_allocate(bytes + 1, 1), text, bytes);
    int rc = 0;
    char *line = copy;
    for (int number = 1; *line && rc == 0; number++) {
        /* Files that were joined together have a mark at the start of each part. */
        if (lam_text_after(line, byte_order_mark))
            line += strlen(byte_order_mark);
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (*end == '\r');
        next += *next == '\n';
        *end = '\0';
        if (handle(line, context, error) < 0)
            rc = lam_error_prefix(error, "%s:%d", origin, number);
        line = next;
    }
    free(copy);
    return rc;
}

int lam_lines_read(const char *path, lam_line_handler *handle, void *context,
                   struct lam_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return lam_error_errno(error, "cannot open %s", path);
    /* Only the pages that the file fills are ever touched. */
    char *text = lam_reallocate(NULL, LAM_LINES_MAX_BYTES + 1, 1);
    size_t bytes = fread(text, 1, LAM_LINES_MAX_BYTES + 1, file);
    int rc = ferror(file) ? lam_error_errno(error, "cannot read %s", path)
                          : lam_lines_parse(path, text, bytes, handle, context, error);
    free(text);
    fclose(file);
    return rc;
}

/* Values and documents in JSON. */
#include "tools/common/format/json.h"

#include "liblam/util/escape.h"
#include "liblam/util/memory.h"

#include <stdlib.h>

enum { DOCUMENT_VERSION = 1 };

json_t *lam_json_text(const char *text, size_t room)
{
    char *whole = lam_format("%.*s", (int)room, text), *safe = lam_escape(whole);
    json_t *value = *safe ? json_string(safe) : json_null();
    free(safe);
    free(whole);
    return value;
}

json_t *lam_json_number(int number)
{
    if (number >= 0)
        return json_integer(number);
    return number == LAM_RECORD_ANY ? json_string("any") : json_null();
}

void lam_json_print(const char *key, json_t *list)
{
    json_t *document = json_pack("{si so}", "version", DOCUMENT_VERSION, key, list);
    json_dumpf(document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(document);
}

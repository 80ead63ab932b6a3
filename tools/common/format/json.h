/* What the JSON documents of mpitask and mpimsg share. docs/debugging.md lists their fields. */
#pragma once

#include "liblam/protocol/record.h"

#include <jansson.h>

/* At most `room` bytes of a program's text, escaped as for a terminal. Null if it is empty. */
json_t *lam_json_text(const char *text, size_t room);

/* A rank or a tag: a number, "any" or null. */
json_t *lam_json_number(int number);

/* Prints {"version": 1, key: list}, and releases the list. */
void lam_json_print(const char *key, json_t *list);

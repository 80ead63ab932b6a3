/* What libFuzzer calls, and how a target reports a broken promise. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#undef NDEBUG
#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

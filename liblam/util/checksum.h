/* The checksum of checkpoints and of long names: XXH64 with a seed of 0. xxHash is compiled in from
 * its header, so a rank has no further library to load. */
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

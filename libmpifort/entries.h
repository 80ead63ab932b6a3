/* What the generated functions use. */
#pragma once

#include "libmpifort/arrays.h"
#include "libmpifort/attributes.h"
#include "libmpifort/callbacks.h"
#include "libmpifort/sentinels.h"
#include "libmpifort/text.h"

/* Defines the library's engine. */
#include "libmpi/engine/engine.h"

struct lam_engine lam_engine = LAM_ENGINE_INITIALIZER;
const struct lam_identity *lam_self;

/* Defines the library's engine. */
#include "libmpi/engine/engine.h"

struct lam_engine lam_engine = LAM_ENGINE_INITIALIZER(&lam_engines);
struct lam_siblings lam_engines = {.engines = {&lam_engine}};
const struct lam_identity *lam_self;
atomic_int lam_uncuttable_steps;

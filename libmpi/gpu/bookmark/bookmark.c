/* A library with nothing in it. libmpi/gpu/calls/loader.h says what it is for. */
extern const char lam_bookmark;
const char lam_bookmark = 0;

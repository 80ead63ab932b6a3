/* The C types of the forms that standard C has no name for. */
#pragma once

#include <float.h>

typedef __int128 lam_int128;
typedef unsigned __int128 lam_uint128;

/* IEEE binary128: Fortran's REAL*16, and the external32 form of a long double. */
#if LDBL_MANT_DIG == 113
typedef long double lam_quad;
#else
typedef __float128 lam_quad;
#endif

/* IEEE binary16, if the compiler can compute with it. */
#ifdef __FLT16_MAX__
#define LAM_HAVE_HALF 1
typedef _Float16 lam_half;
#else
#define LAM_HAVE_HALF 0
#endif

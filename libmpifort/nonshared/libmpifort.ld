/* A script for the linker. Programs load libmpifort.so.1. */
INPUT(libmpifort_nonshared.o libmpifort.so.1)

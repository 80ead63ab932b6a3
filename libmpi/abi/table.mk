# The ABIs that Lamina knows. make includes this table, and the generator reads it and passes it on to
# the daemon and the commands (liblam/util/abi.h). No other code names an ABI.
#
# An ABI has a folder here, which abi.h describes. Its name is what `mpirun --abi` takes. Its fields:
#
#   title        what messages call it
#   c            the soname of its C library, and then any other names that programs know that by
#   fortran      the same for its Fortran library
#   cxx          that one of the other names of its C library which adds the code of its folder cxx/
#   bounds       its rule for a datatype's bounds, of libmpi/datatype/measure.h, if not the standard's
#   descriptors  yes if its mpi_f08 passes buffers as descriptors, as Lamina's own does
#   wanted       whether to build it, yes or no

# Lamina's own, for which the wrappers compile. Its libraries are in lib/.
OWN_ABI = standard

standard.title = standard
standard.c = libmpi_abi.so.1 libmpi_abi.so
standard.fortran = libmpifort.so.1

# Those of other MPIs. The libraries of each are in lib/lamina-NAME, where only the ranks that need
# them look.
OTHER_ABIS = mpich openmpi

mpich.title = MPICH
mpich.c = libmpich.so.12 libmpi.so.12 libmpich.so
mpich.fortran = libmpichfort.so.12 libmpifort.so.12
mpich.bounds = PAD_STRUCTS
mpich.descriptors = yes
mpich.wanted = $(or $(MPICH_ABI),yes)

openmpi.title = Open MPI
openmpi.c = libmpi.so.40 libmpi_cxx.so.40
openmpi.fortran = libmpi_mpifh.so.40 libmpi_usempi_ignore_tkr.so.40 libmpi_usempif08.so.40
openmpi.cxx = libmpi_cxx.so.40
openmpi.bounds = PAD_EACH_BLOCK
openmpi.wanted = $(or $(OPENMPI_ABI),yes)

# Those that Lamina does not have. They have no folder, and a program for one of them is refused.
REFUSED_ABIS = openmpi2 lam

openmpi2.title = Open MPI 2
openmpi2.c = libmpi.so.20

lam.title = LAM/MPI
lam.c = libmpi.so.0 liblam.so.4

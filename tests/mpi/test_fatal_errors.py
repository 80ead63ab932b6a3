"""How MPI_Abort and the fatal error handlers end a job, and how a C++ handler avoids that."""
import pytest

from harness import BUILD, program

THROWING = """
#include <mpi.h>
#include <thread>
static void throw_code(MPI_Comm *, int *code, ...) { throw *code; }
int main()
{
    int level, caught = MPI_SUCCESS;
    MPI_Errhandler handler;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_create_errhandler(throw_code, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Errhandler_free(&handler);
    try {
        MPI_Bcast(&level, 1, MPI_INT, 99, MPI_COMM_WORLD);
    } catch (int code) {
        caught = code;
    }
    std::thread([] { MPI_Barrier(MPI_COMM_WORLD); }).join();
    MPI_Finalize();
    return caught != MPI_ERR_ROOT;
}
"""


@pytest.mark.parametrize("words, status, message", [
    (["abort", 7], 7, "MPI_Abort was called with error code 7"),
    (["abort", 256], 1, "MPI_Abort was called with error code 256"),
    (["added", "100%s tangled"], 1, "100%s tangled"),
    (["send"], 6, "MPI_ERR_RANK"),
])
def test_one_message_names_the_rank_and_the_cause_and_output_is_kept(lam, words, status, message):
    result = lam.run("mpirun", "-np", 3, program("fatal"), *words, status=status)
    assert result.out.strip() == "unflushed"
    assert len(result.err.splitlines()) == (1 if words[0] == "abort" else 2)  # With its place.
    assert "rank 1" in result.err and message in result.err


@pytest.mark.parametrize("when, words", [("early", "MPI_Init"), ("late", "MPI_Finalize")])
def test_a_call_outside_the_life_of_mpi_says_so(lam, when, words):
    assert words in lam.refuse(program("fatal"), when)
    assert words in lam.refuse("mpirun", "-np", 2, program("fatal"), when)


@pytest.mark.parametrize("abi", ["standard", "mpich"])
def test_an_error_handler_may_throw(lam, abi):
    lam.write("throwing.cpp", THROWING)
    compiler = ["mpicxx", "throwing.cpp"]
    if abi == "mpich":
        compiler = ["c++", "throwing.cpp", f"-I{BUILD}/mpich/include",
                    BUILD / "lib/lamina-mpich/libmpich.so.12"]
    lam.run(*compiler, "-pthread", "-o", "throwing")
    lam.run("mpirun", "-np", 2, "./throwing")

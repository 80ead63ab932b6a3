"""How MPI_Abort and the fatal error handlers end a job."""
import pytest

from harness import program


@pytest.mark.parametrize("words, status, message", [
    (["abort", 7], 7, "MPI_Abort was called with error code 7"),
    (["abort", 256], 1, "MPI_Abort was called with error code 256"),
    (["added", "100%s tangled"], 1, "100%s tangled"),
    (["send"], 6, "MPI_ERR_RANK"),
])
def test_one_message_names_the_rank_and_the_cause_and_output_is_kept(lam, words, status, message):
    result = lam.run("mpirun", "-np", 3, program("fatal"), *words, status=status)
    assert result.out.strip() == "unflushed"
    assert len(result.err.splitlines()) == 1
    assert "rank 1" in result.err and message in result.err


@pytest.mark.parametrize("when, words", [("early", "MPI_Init"), ("late", "MPI_Finalize")])
def test_a_call_outside_the_life_of_mpi_says_so(lam, when, words):
    assert words in lam.refuse(program("fatal"), when)
    assert words in lam.refuse("mpirun", "-np", 2, program("fatal"), when)

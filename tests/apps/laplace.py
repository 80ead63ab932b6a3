"""PETSc: Laplace's equation on a grid, by its own solvers and by those of three other libraries."""
from petsc4py import PETSc

SIDE = 40
SOLVERS = {"gamg": {"ksp_type": "cg", "pc_type": "gamg"},
           "hypre": {"ksp_type": "gmres", "pc_type": "hypre"},
           "mumps": {"pc_type": "lu", "pc_factor_mat_solver_type": "mumps"},
           "superlu": {"pc_type": "lu", "pc_factor_mat_solver_type": "superlu_dist"}}

matrix = PETSc.Mat().createAIJ(SIDE * SIDE, nnz=(5, 5))
solution, load = matrix.createVecs()
for row in range(*matrix.getOwnershipRange()):
    y, x = divmod(row, SIDE)
    matrix[row, row] = 4
    for near_y, near_x in (y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1):
        if 0 <= near_y < SIDE and 0 <= near_x < SIDE:
            matrix[row, near_y * SIDE + near_x] = -1
    load[row] = x + 2 * y
matrix.assemble()
load.assemble()

PETSc.Sys.Print("ranks", PETSc.COMM_WORLD.size)
for name, options in SOLVERS.items():
    for option, value in options.items():
        PETSc.Options(f"{name}_")[option] = value
    solver = PETSc.KSP().create()
    solver.setOptionsPrefix(f"{name}_")
    solver.setOperators(matrix)
    solver.setTolerances(rtol=1e-13)
    solver.setFromOptions()
    solver.solve(load, solution)
    assert solver.getConvergedReason() > 0
    PETSc.Sys.Print(name, solution.norm())
    solver.destroy()

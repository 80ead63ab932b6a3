"""FEniCSx: Poisson's equation, on a mesh that is written to a file and read back."""
import numpy
import ufl
from dolfinx import fem, io, mesh
from dolfinx.fem.petsc import LinearProblem
from mpi4py import MPI

world = MPI.COMM_WORLD
with io.XDMFFile(world, "square.xdmf", "w") as file:
    file.write_mesh(mesh.create_unit_square(world, 32, 32))
with io.XDMFFile(world, "square.xdmf", "r") as file:
    square = file.read_mesh()

space = fem.functionspace(square, ("Lagrange", 1))
square.topology.create_connectivity(1, 2)
edge = fem.locate_dofs_topological(space, 1, mesh.exterior_facet_indices(square.topology))
trial, test = ufl.TrialFunction(space), ufl.TestFunction(space)
x, y = ufl.SpatialCoordinate(square)
solution = LinearProblem(ufl.inner(ufl.grad(trial), ufl.grad(test)) * ufl.dx,
                         (x + 2 * y) * test * ufl.dx,
                         bcs=[fem.dirichletbc(numpy.float64(0), edge, space)],
                         petsc_options_prefix="poisson_",
                         petsc_options={"ksp_type": "preonly", "pc_type": "lu"}).solve()
with io.VTXWriter(world, "solution.bp", [solution]) as file:
    file.write(0)

integral = world.allreduce(fem.assemble_scalar(fem.form(solution * ufl.dx)))
if world.rank == 0:
    print("ranks", world.size)
    print("integral", integral)

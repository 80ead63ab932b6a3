/* Parallel HDF5: each rank writes its columns of a compressed table, and reads another rank's. */
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 300, COLUMNS = 200 };

static int rank, size, cells[ROWS][COLUMNS];

static hid_t checked(hid_t result)
{
    if (result < 0)
        exit(1);
    return result;
}

static int value_at(int owner, int row, int column)
{
    return (row * size + owner) * COLUMNS + column;
}

static void transfer(hid_t table, int owner, int writing)
{
    hid_t memory = H5Screate_simple(2, (hsize_t[]){ROWS, COLUMNS}, NULL);
    hid_t part = H5Dget_space(table), how = H5Pcreate(H5P_DATASET_XFER);
    H5Sselect_hyperslab(part, H5S_SELECT_SET, (hsize_t[]){0, (hsize_t)owner * COLUMNS}, NULL,
                        (hsize_t[]){ROWS, COLUMNS}, NULL);
    H5Pset_dxpl_mpio(how, H5FD_MPIO_COLLECTIVE);
    checked(writing ? H5Dwrite(table, H5T_NATIVE_INT, memory, part, how, cells)
                    : H5Dread(table, H5T_NATIVE_INT, memory, part, how, cells));
    H5Pclose(how);
    H5Sclose(part);
    H5Sclose(memory);
}

static void write_table(hid_t file, const char *name, hid_t layout)
{
    hid_t space = H5Screate_simple(2, (hsize_t[]){ROWS, (hsize_t)size * COLUMNS}, NULL);
    hid_t table =
        checked(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, layout, H5P_DEFAULT));
    for (int i = 0; i < ROWS * COLUMNS; i++)
        cells[i / COLUMNS][i % COLUMNS] = value_at(rank, i / COLUMNS, i % COLUMNS);
    transfer(table, rank, 1);
    H5Dclose(table);
    H5Sclose(space);
}

static int count_wrong_cells(hid_t file, const char *name)
{
    int other = (rank + 1) % size, wrong = 0;
    hid_t table = checked(H5Dopen2(file, name, H5P_DEFAULT));
    transfer(table, other, 0);
    H5Dclose(table);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        wrong += cells[i / COLUMNS][i % COLUMNS] != value_at(other, i / COLUMNS, i % COLUMNS);
    return wrong;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), compressed = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_chunk(compressed, 2, (hsize_t[]){64, 150});
    H5Pset_deflate(compressed, 1);

    hid_t file = checked(H5Fcreate("slabs.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access));
    write_table(file, "plain", H5P_DEFAULT);
    write_table(file, "compressed", compressed);
    checked(H5Fclose(file));

    file = checked(H5Fopen("slabs.h5", H5F_ACC_RDONLY, access));
    int wrong = count_wrong_cells(file, "plain") + count_wrong_cells(file, "compressed");
    checked(H5Fclose(file));
    printf("%d wrong cells among %d ranks\n", wrong, size);
    H5Pclose(compressed);
    H5Pclose(access);
    return MPI_Finalize();
}

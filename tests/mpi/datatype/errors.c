/* Each bad argument of a datatype call gives its error class, and a message that names it.
 * ranks: 1 */
#include "check.h"

static MPI_Datatype type;
static const int one[] = {1}, four[] = {4}, negative[] = {-1};
static const MPI_Aint origin[] = {0};

static void constructors_name_the_bad_argument(void)
{
    expect_errors();
    CHECK_ERROR(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT, "count is -1");
    CHECK_ERROR(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE, "oldtype");
    CHECK_ERROR(MPI_Type_dup(MPI_INT, NULL), MPI_ERR_ARG, "newtype");
    CHECK_ERROR(MPI_Type_vector(1, -2, 1, MPI_INT, &type), MPI_ERR_ARG, "blocklength is -2");
    CHECK_ERROR(MPI_Type_create_hvector(-1, 1, 1, MPI_INT, &type), MPI_ERR_COUNT, "count");
    CHECK_ERROR(MPI_Type_indexed(1, negative, one, MPI_INT, &type), MPI_ERR_ARG,
                "array_of_blocklengths[0] is -1");
    CHECK_ERROR(MPI_Type_create_hindexed(1, one, NULL, MPI_INT, &type), MPI_ERR_ARG,
                "array_of_displacements");
    CHECK_ERROR(MPI_Type_create_indexed_block(1, -1, one, MPI_INT, &type), MPI_ERR_ARG,
                "blocklength");
    CHECK_ERROR(MPI_Type_create_hindexed_block(-1, 1, origin, MPI_INT, &type), MPI_ERR_COUNT,
                "count");
    CHECK_ERROR(MPI_Type_create_struct(1, one, origin, (MPI_Datatype[]){MPI_DATATYPE_NULL}, &type),
                MPI_ERR_TYPE, "array_of_types[0]");
    CHECK(type == MPI_DATATYPE_NULL);
}

static int subarray(int ndims, const int *subsizes, const int *starts, int order)
{
    return MPI_Type_create_subarray(ndims, four, subsizes, starts, order, MPI_INT, &type);
}

static int darray(int processes, int process, int distribution, int darg)
{
    return MPI_Type_create_darray(processes, process, 1, (int[]){9}, &distribution, &darg, four,
                                  MPI_ORDER_C, MPI_INT, &type);
}

static void a_part_must_lie_within_its_array(void)
{
    expect_errors();
    CHECK_ERROR(subarray(0, one, one, MPI_ORDER_C), MPI_ERR_DIMS, "ndims is 0");
    CHECK_ERROR(subarray(1, one, one, 7), MPI_ERR_ARG, "order is 7");
    CHECK_ERROR(subarray(1, negative, one, MPI_ORDER_C), MPI_ERR_ARG, "array_of_subsizes[0] is -1");
    CHECK_ERROR(subarray(1, one, four, MPI_ORDER_C), MPI_ERR_ARG,
                "array_of_starts[0] is 4, but must be at most 3");
    CHECK_ERROR(darray(4, 4, MPI_DISTRIBUTE_CYCLIC, 1), MPI_ERR_RANK, "rank is 4");
    CHECK_ERROR(darray(5, 0, MPI_DISTRIBUTE_CYCLIC, 1), MPI_ERR_ARG, "product");
    CHECK_ERROR(darray(4, 0, MPI_DISTRIBUTE_CYCLIC, 0), MPI_ERR_ARG, "array_of_dargs[0] is 0");
    CHECK_ERROR(darray(4, 0, MPI_DISTRIBUTE_BLOCK, 2), MPI_ERR_ARG, "must be at least 3");
    CHECK_ERROR(darray(4, 0, MPI_DISTRIBUTE_NONE, 1), MPI_ERR_ARG, "array_of_psizes[0] is 4");
    CHECK_ERROR(darray(4, 0, -1, 1), MPI_ERR_ARG, "array_of_distribs[0] is -1");
}

static void sizes_and_bounds_never_wrap(void)
{
    expect_errors();
    const MPI_Count huge[] = {1LL << 62}, single[] = {1};
    const int class = MPI_ERR_VALUE_TOO_LARGE;
    CHECK_ERROR(MPI_Type_contiguous_c(*huge, MPI_INT, &type), class, "64 bits");
    CHECK_ERROR(MPI_Type_vector_c(2, 1, *huge, MPI_INT, &type), class, "64 bits");
    CHECK_ERROR(MPI_Type_vector_c(*huge, 4, 0, MPI_INT, &type), class, "64 bits");
    CHECK_ERROR(MPI_Type_create_hvector_c(4, 1, -*huge, MPI_INT, &type), class, "64 bits");
    CHECK_ERROR(MPI_Type_indexed_c(1, single, huge, MPI_INT, &type), class, "64 bits");
    CHECK_ERROR(MPI_Type_create_resized_c(MPI_INT, *huge, *huge, &type), class, "64 bits");
    CHECK_ERROR(MPI_Type_create_subarray_c(1, huge, single, single, MPI_ORDER_C, MPI_INT, &type),
                class, "64 bits");
    MPI_Count bytes;
    MPI_Status status;
    CHECK_ERROR(MPI_Pack_size_c(*huge, MPI_INT, WORLD, &bytes), MPI_ERR_COUNT, "2^63");
    CHECK_ERROR(MPI_Send_c(one, *huge, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT, "2^63");
    CHECK_ERROR(MPI_Status_set_elements_c(&status, MPI_INT, *huge), MPI_ERR_COUNT, "2^63");
}

static void nesting_stops_with_an_error_before_the_stack_does(void)
{
    expect_errors();
    MPI_Datatype outer;
    MPI_Type_dup(MPI_INT, &type);
    int rc, found = 0, position = 0;
    while ((rc = MPI_Type_contiguous(1, type, &outer)) == MPI_SUCCESS) {
        MPI_Type_free(&type);
        type = outer;
    }
    CHECK_ERROR(rc, MPI_ERR_TYPE, "nested at most");
    MPI_Type_commit(&type);
    MPI_Pack(four, 1, type, &found, sizeof found, &position, WORLD);
    CHECK_EQ(found, 4);
    MPI_Type_free(&type);
}

static void only_a_live_derived_type_can_be_freed(void)
{
    expect_errors();
    type = MPI_INT;
    CHECK_ERROR(MPI_Type_free(&type), MPI_ERR_TYPE, "MPI_INT is predefined");
    MPI_Type_create_f90_integer(3, &type);
    CHECK_ERROR(MPI_Type_free(&type), MPI_ERR_TYPE, "predefined");
    MPI_Datatype outer;
    MPI_Type_dup(MPI_INT, &type);
    MPI_Type_dup(type, &outer);
    MPI_Datatype stale = type;
    MPI_Type_free(&type);
    CHECK_ERROR(MPI_Type_free(&stale), MPI_ERR_TYPE, "freed already");
    CHECK_ERROR(MPI_Type_commit(&type), MPI_ERR_TYPE, "datatype");
    MPI_Type_free(&outer);
}

static void queries_refuse_what_has_no_answer(void)
{
    expect_errors();
    int ints[3];
    MPI_Datatype old;
    CHECK_ERROR(MPI_Type_size(MPI_INT, NULL), MPI_ERR_ARG, "size");
    CHECK_ERROR(MPI_Type_set_name(MPI_INT, NULL), MPI_ERR_ARG, "type_name");
    CHECK_ERROR(MPI_Get_address(ints, NULL), MPI_ERR_ARG, "address");
    CHECK_ERROR(MPI_Get_count(MPI_STATUS_IGNORE, MPI_INT, ints), MPI_ERR_ARG, "status");
    CHECK_ERROR(MPI_Type_match_size(MPI_TYPECLASS_REAL, 5, &type), MPI_ERR_ARG, "size is 5");
    CHECK_ERROR(MPI_Type_match_size(-1, 4, &type), MPI_ERR_ARG, "typeclass is -1");
    CHECK_ERROR(MPI_Type_create_f90_integer(39, &type), MPI_ERR_ARG, "r is 39");
    CHECK_ERROR(MPI_Type_create_f90_real(34, 1, &type), MPI_ERR_ARG, "p is 34");
    CHECK_ERROR(MPI_Type_create_f90_complex(MPI_UNDEFINED, MPI_UNDEFINED, &type), MPI_ERR_ARG,
                "both");
    CHECK_ERROR(MPI_Type_get_contents(MPI_INT, 3, 0, 1, ints, NULL, &old), MPI_ERR_TYPE, "named");
    MPI_Type_vector(1, 1, 1, MPI_INT, &type);
    CHECK_ERROR(MPI_Type_get_contents(type, 2, 0, 1, ints, NULL, &old), MPI_ERR_ARG,
                "max_integers is 2, but the datatype has 3");
    CHECK_ERROR(MPI_Type_get_contents(type, 3, 0, 1, ints, NULL, NULL), MPI_ERR_ARG,
                "array_of_datatypes");
    MPI_Type_free(&type);
    MPI_Type_vector_c(1, 1, 1, MPI_INT, &type);
    CHECK_ERROR(MPI_Type_get_envelope(type, ints, ints, ints, ints), MPI_ERR_TYPE, "envelope_c");
    CHECK_ERROR(MPI_Type_get_contents(type, 3, 0, 1, ints, NULL, &old), MPI_ERR_TYPE, "contents_c");
    MPI_Type_free(&type);
}

static void packing_never_passes_the_end_of_a_buffer(void)
{
    expect_errors();
    char packed[8] = {0};
    int position = 5, found;
    CHECK_ERROR(MPI_Pack(one, 1, MPI_INT, packed, 8, &position, WORLD), MPI_ERR_TRUNCATE,
                "4 bytes from position 5, but outsize is only 8");
    CHECK_ERROR(MPI_Unpack(packed, 8, &position, &found, 1, MPI_INT, WORLD), MPI_ERR_TRUNCATE,
                "insize");
    CHECK(position == 5 && packed[5] == 0);
    CHECK_ERROR(MPI_Pack(one, 0, MPI_INT, packed, 4, &position, WORLD), MPI_ERR_ARG, "position");
    position = -1;
    CHECK_ERROR(MPI_Pack(one, 1, MPI_INT, packed, 8, &position, WORLD), MPI_ERR_ARG, "position");
    position = 0;
    CHECK_ERROR(MPI_Pack(one, 1, MPI_INT, NULL, 8, &position, WORLD), MPI_ERR_BUFFER, "outbuf");
    CHECK_ERROR(MPI_Pack(NULL, 1, MPI_INT, packed, 8, &position, WORLD), MPI_ERR_BUFFER, "inbuf");
    CHECK_ERROR(MPI_Pack(MPI_IN_PLACE, 1, MPI_INT, packed, 8, &position, WORLD), MPI_ERR_BUFFER,
                "MPI_IN_PLACE");
    MPI_Type_contiguous(1, MPI_INT, &type);
    CHECK_ERROR(MPI_Pack(one, 1, type, packed, 8, &position, WORLD), MPI_ERR_TYPE,
                "MPI_Type_commit");
    MPI_Type_free(&type);

    MPI_Aint at = 0;
    CHECK_ERROR(MPI_Pack_external_size("xdr", 1, MPI_INT, &at), MPI_ERR_UNSUPPORTED_DATAREP, "xdr");
    CHECK_ERROR(MPI_Pack_external("external32", (long[]){1L << 31}, 1, MPI_LONG, packed, 8, &at),
                MPI_ERR_CONVERSION, "MPI_LONG does not fit in the 4 bytes");
    CHECK_ERROR(MPI_Unpack_external("external32", packed, 3, &at, &found, 1, MPI_INT),
                MPI_ERR_TRUNCATE, "insize");
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(constructors_name_the_bad_argument),
        CASE(a_part_must_lie_within_its_array),
        CASE(sizes_and_bounds_never_wrap),
        CASE(nesting_stops_with_an_error_before_the_stack_does),
        CASE(only_a_live_derived_type_can_be_freed),
        CASE(queries_refuse_what_has_no_answer),
        CASE(packing_never_passes_the_end_of_a_buffer),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}

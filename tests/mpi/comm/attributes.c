/* Attributes of communicators and datatypes.
 * ranks: 1 */
#include "check.h"

static char letters[] = "abcdef"; /* The values are addresses in here. */
static char deleted[32];          /* What the delete callbacks have been given, in order. */
static int verdict;               /* What the callbacks return. */

static int note_deletion(void *value)
{
    if (verdict == MPI_SUCCESS)
        deleted[strlen(deleted)] = *(char *)value;
    return verdict;
}

static void check_deleted(const char *expected)
{
    CHECK(strcmp(deleted, expected) == 0);
    memset(deleted, 0, sizeof deleted);
}

static int copy_next_letter(MPI_Comm comm, int key, void *state, void *value, void *copy,
                            int *copied)
{
    CHECK(comm != MPI_COMM_NULL && key != MPI_KEYVAL_INVALID && state == letters);
    *(char **)copy = (char *)value + 1;
    *copied = 1;
    return verdict;
}

static int delete_letter(MPI_Comm comm, int key, void *value, void *state)
{
    int members;
    MPI_Comm_size(comm, &members);
    CHECK(members == 1 && key != MPI_KEYVAL_INVALID && state == letters);
    return note_deletion(value);
}

static int make_key(MPI_Comm_copy_attr_function *copy)
{
    int key;
    MPI_Comm_create_keyval(copy, delete_letter, &key, letters);
    return key;
}

static char letter_of(MPI_Comm comm, int key)
{
    char *value;
    int found;
    MPI_Comm_get_attr(comm, key, &value, &found);
    return (char)(found ? *value : '-');
}

static MPI_Comm copy_of(MPI_Comm comm)
{
    MPI_Comm copy;
    MPI_Comm_dup(comm, &copy);
    return copy;
}

static void replacing_and_deleting_run_the_callback(void)
{
    int key = make_key(MPI_COMM_NULL_COPY_FN);
    CHECK_EQ(letter_of(WORLD, key), '-');
    MPI_Comm_set_attr(WORLD, key, &letters[0]);
    MPI_Comm_set_attr(WORLD, key, &letters[1]);
    CHECK_EQ(letter_of(WORLD, key), 'b');
    MPI_Comm_delete_attr(WORLD, key);
    CHECK_EQ(letter_of(WORLD, key), '-');
    check_deleted("ab");
    MPI_Comm_free_keyval(&key);
    CHECK_EQ(key, MPI_KEYVAL_INVALID);
}

static void dup_copies_as_each_key_says_and_free_deletes_newest_first(void)
{
    int keys[] = {make_key(MPI_COMM_DUP_FN), make_key(MPI_COMM_NULL_COPY_FN),
                  make_key(copy_next_letter)};
    MPI_Comm comm = copy_of(WORLD);
    for (int i = 0; i < LENGTH(keys); i++) {
        MPI_Comm_set_attr(comm, keys[i], &letters[i]);
        MPI_Comm_free_keyval(&keys[i]);
    }
    MPI_Comm copy = copy_of(comm);
    MPI_Comm_free(&copy);
    check_deleted("da");
    MPI_Comm_free(&comm);
    check_deleted("cba");
}

static int free_own_key(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)state;
    MPI_Comm_free_keyval(&key);
    return note_deletion(value);
}

static void each_delete_callback_may_free_the_key(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, free_own_key, &key, NULL);
    MPI_Comm comm = copy_of(WORLD);
    MPI_Comm_set_attr(comm, key, letters);
    MPI_Comm copy = copy_of(comm);
    MPI_Comm_free(&comm);
    MPI_Comm_free(&copy);
    check_deleted("aa");
    expect_errors();
    CHECK_ERROR(MPI_Comm_set_attr(WORLD, key, letters), MPI_ERR_KEYVAL, "no attribute key");
}

static void a_failing_callback_fails_the_call_and_loses_nothing(void)
{
    expect_errors();
    int key = make_key(copy_next_letter);
    MPI_Comm comm = copy_of(WORLD), copy;
    MPI_Comm_set_attr(comm, key, letters);
    verdict = -3;
    CHECK_ERROR(MPI_Comm_dup(comm, &copy), MPI_ERR_OTHER,
                "copy callback of an attribute returned -3");
    CHECK(copy == MPI_COMM_NULL);
    verdict = MPI_ERR_IO;
    CHECK_ERROR(MPI_Comm_free(&comm), MPI_ERR_IO, "delete callback");
    CHECK_EQ(letter_of(comm, key), 'a');
    verdict = MPI_SUCCESS;
    CHECK_EQ(MPI_Comm_free(&comm), MPI_SUCCESS);
    check_deleted("a");
    MPI_Comm_free_keyval(&key);
}

static int predefined(int key)
{
    int *value, found;
    MPI_Comm_get_attr(WORLD, key, &value, &found);
    CHECK(found);
    return *value;
}

static void predefined_attributes_describe_the_job(void)
{
    CHECK_EQ(predefined(MPI_TAG_UB), INT32_MAX);
    CHECK_EQ(predefined(MPI_IO), MPI_ANY_SOURCE);
    CHECK_EQ(predefined(MPI_HOST), MPI_PROC_NULL);
    CHECK_EQ(predefined(MPI_WTIME_IS_GLOBAL), 1);
    CHECK_EQ(predefined(MPI_APPNUM), 0);
    CHECK_EQ(predefined(MPI_LASTUSEDCODE), MPI_ERR_LASTCODE);
    CHECK(predefined(MPI_UNIVERSE_SIZE) >= size);
    expect_errors();
    CHECK_ERROR(MPI_Comm_set_attr(WORLD, MPI_TAG_UB, NULL), MPI_ERR_KEYVAL, "predefined");
    CHECK_ERROR(MPI_Comm_delete_attr(WORLD, MPI_KEYVAL_INVALID), MPI_ERR_KEYVAL,
                "MPI_KEYVAL_INVALID");
}

static void the_deprecated_calls_are_the_same(void)
{
    int key, found;
    char *value;
    MPI_Keyval_create(MPI_DUP_FN, delete_letter, &key, letters);
    MPI_Attr_put(WORLD, key, &letters[4]);
    MPI_Attr_get(WORLD, key, &value, &found);
    CHECK(found && *value == 'e' && letter_of(WORLD, key) == 'e');
    MPI_Attr_delete(WORLD, key);
    check_deleted("e");
    MPI_Keyval_free(&key);
}

static int copy_for_type(MPI_Datatype type, int key, void *state, void *value, void *copy,
                         int *copied)
{
    CHECK(type == MPI_INT);
    return copy_next_letter(WORLD, key, state, value, copy, copied);
}

static int delete_for_type(MPI_Datatype type, int key, void *value, void *state)
{
    int bytes;
    MPI_Type_size(type, &bytes);
    CHECK_EQ(bytes, sizeof(int));
    return delete_letter(WORLD, key, value, state);
}

static void datatypes_have_attributes_under_keys_of_their_own(void)
{
    int key, found;
    char *value;
    MPI_Datatype copy;
    MPI_Type_create_keyval(copy_for_type, delete_for_type, &key, letters);
    MPI_Type_set_attr(MPI_INT, key, letters);
    MPI_Type_dup(MPI_INT, &copy);
    MPI_Type_get_attr(copy, key, &value, &found);
    CHECK(found && *value == 'b');
    MPI_Type_free(&copy);
    MPI_Type_delete_attr(MPI_INT, key);
    check_deleted("ba");
    expect_errors();
    CHECK_ERROR(MPI_Comm_get_attr(WORLD, key, &value, &found), MPI_ERR_KEYVAL, "another kind");
    CHECK_EQ(MPI_Type_free_keyval(&key), MPI_SUCCESS);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(replacing_and_deleting_run_the_callback),
        CASE(dup_copies_as_each_key_says_and_free_deletes_newest_first),
        CASE(each_delete_callback_may_free_the_key),
        CASE(a_failing_callback_fails_the_call_and_loses_nothing),
        CASE(predefined_attributes_describe_the_job),
        CASE(the_deprecated_calls_are_the_same),
        CASE(datatypes_have_attributes_under_keys_of_their_own),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}

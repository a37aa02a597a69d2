/* What a real folder cannot be made to do on demand: fail at each step of publishing. */
#include "unit.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "../in_memory.h"
#include "storage/staging.h"

static const struct store_calls *real;
static int calls_until_fault;

static bool faults(struct err *err)
{
    return --calls_until_fault == 0 && !err_errno(err, EIO, "injected");
}

static bool faulty_rename(struct store *store, const char *from, const char *to, struct err *err)
{
    return !faults(err) && real->rename(store, from, to, err);
}

static bool faulty_sync(struct store *store, const char *folder, struct err *err)
{
    return !faults(err) && real->sync_folder(store, folder, err);
}

static bool faulty_remove(struct store *store, const char *path, struct err *err)
{
    return !faults(err) && real->remove(store, path, err);
}

static bool write_files(const struct destination *to, size_t count, const char *content, int fault)
{
    struct err err;
    struct staging *staging = staging_begin(to->store, to->folder, &err);
    assert_non_null(staging);
    struct staged_set *set = staging_add(staging, to, 0, &err);
    for (size_t i = 0; i < count; i++) {
        struct output *output = staging_create(staging, set, (struct output_name){NULL, i, ""}, &err);
        assert_true(output && output->calls->write(output, bytes_of(content), &err) &&
                    output->calls->finish(output, &err));
        output_close(output);
    }
    calls_until_fault = fault;
    bool published = staging_publish(staging, &(struct publish_request){0}, &err);
    calls_until_fault = 0;
    staging_end(staging);
    return published;
}

/* Counts the files by their size, which is below 4, and removes them. */
static void empty_folder(const struct destination *to, size_t by_size[4])
{
    AUTO_ARENA arena = {0};
    struct file_list files;
    struct err err;
    assert_true(real->list(to->store, to->folder, &arena, &files, &err));
    for (size_t i = 0; i < files.count; i++) {
        assert_false(staging_owns(path_name(files.items[i].path)));
        by_size[files.items[i].size]++;
        assert_true(real->remove(to->store, files.items[i].path, &err));
    }
}

static void a_fault_at_any_step_leaves_all_old_files_or_all_new_ones(void **state)
{
    (void)state;
    AUTO_ARENA arena = {0};
    char folder[] = "/tmp/staging_test.XXXXXX";
    struct err err;
    struct destination to = {local_store_open(quiet_host(&arena), &err), mkdtemp(folder), "t", "",
                             .mode = WRITE_TRUNCATE};
    real = to.store->calls;
    struct store_calls faulty = *real;
    faulty.rename = faulty_rename;
    faulty.sync_folder = faulty_sync;
    faulty.remove = faulty_remove;
    to.store->calls = &faulty;
    enum { OLD = 2, NEW = 3, STEPS_TO_PUBLISH = NEW + 1, STEPS = STEPS_TO_PUBLISH + OLD + 1 };
    for (int fault = 1; fault <= STEPS + 1; fault++) {
        size_t by_size[4] = {0};
        assert_true(write_files(&to, OLD, "o", 0));
        assert_int_equal(write_files(&to, NEW, "nn", fault), fault > STEPS);
        empty_folder(&to, by_size);
        assert_int_equal(by_size[2], fault > STEPS_TO_PUBLISH ? NEW : 0);
        if (fault <= STEPS_TO_PUBLISH || fault >= STEPS)
            assert_int_equal(by_size[1], fault >= STEPS ? 0 : OLD);
    }
    store_close(to.store);
    assert_int_equal(rmdir(folder), 0);
}

static void a_second_publishing_keeps_the_files_of_the_first(void **state)
{
    (void)state;
    AUTO_ARENA arena = {0};
    char folder[] = "/tmp/staging_test.XXXXXX";
    struct err err;
    struct destination to = {local_store_open(quiet_host(&arena), &err), mkdtemp(folder), "t", "",
                             .mode = WRITE_TRUNCATE};
    real = to.store->calls;
    assert_true(write_files(&to, 2, "o", 0));
    struct staging *staging = staging_begin(to.store, to.folder, &err);
    struct staged_set *set = staging_add(staging, &to, 0, &err);
    for (size_t round = 0; round < 3; round++) {
        struct output *output = staging_create(staging, set, (struct output_name){NULL, round, ""}, &err);
        assert_true(output->calls->write(output, bytes_of("nn"), &err) && output->calls->finish(output, &err));
        output_close(output);
        assert_true(round == 2 || staging_publish(staging, &(struct publish_request){0}, &err));
    }
    staging_end(staging);
    size_t by_size[4] = {0};
    empty_folder(&to, by_size);
    assert_int_equal(by_size[1], 0);
    assert_int_equal(by_size[2], 2);
    store_close(to.store);
    assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_fault_at_any_step_leaves_all_old_files_or_all_new_ones),
                                       cmocka_unit_test(a_second_publishing_keeps_the_files_of_the_first)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

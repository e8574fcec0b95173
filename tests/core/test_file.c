#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/lock.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"

static void assert_holds(const char *path, const char *text)
{
    vn_error error;
    vn_bytes bytes;
    assert_ok(vn_file_load(path, strlen(text), &bytes, &error));
    assert_int_equal(bytes.size, strlen(text));
    assert_string_equal(bytes.data, text);
    free(bytes.data);
}

static void assert_whole(const char *path, const char *text)
{
    vn_error error;
    vn_path partial;
    assert_ok(vn_path_format(&partial, &error, "%s.partial", path));
    assert_int_not_equal(access(partial.text, F_OK), 0);
    assert_holds(path, text);
}

TEST(a_file_is_read_at_any_offset_but_not_past_its_end)
{
    vn_error error;
    vn_file file;
    vn_path path = scratch_text("digits", "0123456789");
    assert_ok(vn_file_open(path.text, &file, &error));
    assert_int_equal(file.size, 10);

    char part[4];
    assert_ok(vn_file_read(&file, 6, part, sizeof part, &error));
    assert_memory_equal(part, "6789", sizeof part);
    assert_fails(vn_file_read(&file, 7, part, sizeof part, &error), VN_BAD_INPUT, "digits: the file is cut short");
    vn_file_close(&file);
}

TEST(a_missing_or_oversized_file_is_refused_by_name)
{
    vn_error error;
    vn_bytes bytes;
    vn_path missing = scratch_path("missing");
    vn_path large = scratch_text("large", "12345");
    assert_fails(vn_file_load(missing.text, 10, &bytes, &error), VN_IO_FAILED, "missing: cannot open");
    assert_fails(vn_file_load(large.text, 4, &bytes, &error), VN_BAD_INPUT, "large: is larger than the limit");
    assert_fails(vn_file_load_within(large.text, 4, 4, &bytes, &error), VN_BAD_INPUT, "is larger than the limit");
    assert_fails(vn_file_load_within(large.text, 5, 4, &bytes, &error), VN_NO_MEMORY, "large: reading it takes");
    assert_null(bytes.data);
}

TEST(a_folder_or_a_pipe_is_neither_read_nor_replaced)
{
    vn_error error;
    const vn_path paths[] = {scratch_path("folder"), scratch_path("pipe")};
    assert_ok(vn_folder_make(paths[0].text, &error));
    assert_int_equal(mkfifo(paths[1].text, 0600), 0);

    for (size_t i = 0; i < 2; i++) {
        vn_bytes bytes;
        assert_fails(vn_file_load(paths[i].text, 10, &bytes, &error), VN_BAD_INPUT, "where a file is needed");
        assert_fails(vn_file_save(paths[i].text, "x", 1, &error), VN_BAD_INPUT, "where a file is to be written");
    }
}

TEST(folders_are_made_with_their_parents_but_not_over_a_file)
{
    vn_error error;
    vn_path top = scratch_path("top");
    vn_path path;
    assert_ok(vn_path_format(&path, &error, "%s/a//b/", top.text));
    assert_ok(vn_folder_make(path.text, &error));
    assert_ok(vn_folder_make(path.text, &error));

    assert_ok(vn_path_format(&path, &error, "%s/a/b/file", top.text));
    assert_ok(vn_file_save(path.text, "", 0, &error));
    assert_fails(vn_folder_make(path.text, &error), VN_IO_FAILED, "cannot create the folder");
    assert_whole(path.text, "");
}

TEST(a_path_that_is_too_long_is_refused_rather_than_cut)
{
    vn_error error;
    vn_path path;
    assert_ok(vn_path_format(&path, &error, "%*s", (int)sizeof path.text - 1, ""));
    assert_fails(vn_path_format(&path, &error, "%*s", (int)sizeof path.text, ""), VN_BAD_INPUT, "too long");
}

static vn_status save_new(void *path, vn_error *error)
{
    return vn_file_save(path, "new text", 8, error);
}

/* The fourth write is the folder's sync, which comes after the new file has taken its place. */
static void assert_old(void *path)
{
    static size_t failures;
    assert_whole(path, ++failures < 4 ? "old" : "new text");
}

static vn_status load_and_free(void *path, vn_error *error)
{
    vn_bytes bytes;
    VN_TRY(vn_file_load(path, 100, &bytes, error));
    free(bytes.data);
    return VN_OK;
}

TEST(a_full_disk_leaves_the_old_file_and_nothing_else)
{
    vn_path path = scratch_text("kept", "old");
    assert_int_equal(fail_each(FAULT_WRITE, save_new, assert_old, path.text), 4);
    assert_whole(path.text, "new text");
    assert_int_equal(fail_each(FAULT_ALLOCATION, load_and_free, NULL, path.text), 1);
}

TEST(a_writer_shuts_out_another_and_shows_nothing_until_it_is_closed)
{
    vn_error error;
    vn_writer writer;
    vn_path path = scratch_text("contested", "old");
    assert_ok(vn_writer_open(path.text, &writer, &error));
    assert_ok(vn_writer_put(&writer, "fir", 3, &error));

    assert_fails(save_new(path.text, &error), VN_IO_FAILED, "another process is writing it");
    assert_holds(path.text, "old");
    assert_ok(vn_writer_close(&writer, vn_writer_put(&writer, "st", 2, &error), &error));
    assert_whole(path.text, "first");
}

TEST(what_a_killed_writer_left_is_written_over)
{
    vn_error error;
    vn_path path = scratch_path("resumed");
    scratch_text("resumed.partial", "a longer text that was never finished");
    assert_ok(save_new(path.text, &error));
    assert_whole(path.text, "new text");
}

static ino_t inode_of(vn_path path)
{
    struct stat about;
    assert_int_equal(stat(path.text, &about), 0);
    return about.st_ino;
}

TEST(a_new_name_is_followed_by_a_sync_of_its_folder)
{
    vn_error error;
    assert_ok(vn_folder_make(scratch_path("synced/inner").text, &error));
    assert_int_equal(fault_last_synced(), inode_of(scratch_path("synced")));
    assert_ok(save_new(scratch_path("synced/inner/file").text, &error));
    assert_int_equal(fault_last_synced(), inode_of(scratch_path("synced/inner")));
}

TEST(a_lock_shuts_out_another_in_the_same_process_until_it_is_released)
{
    vn_error error;
    vn_lock locks[3];
    const vn_path path = scratch_path("locked");
    for (size_t i = 0; i < 3; i++) {
        assert_ok(vn_lock_take(path.text, false, &locks[i], &error));
        assert_int_equal(locks[i].held, i == 0);
    }

    vn_lock_release(&locks[0]);
    assert_ok(vn_lock_take(path.text, false, &locks[1], &error));
    assert_true(locks[1].held);
    vn_lock_release(&locks[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_read_at_any_offset_but_not_past_its_end),
        cmocka_unit_test(a_missing_or_oversized_file_is_refused_by_name),
        cmocka_unit_test(a_folder_or_a_pipe_is_neither_read_nor_replaced),
        cmocka_unit_test(folders_are_made_with_their_parents_but_not_over_a_file),
        cmocka_unit_test(a_path_that_is_too_long_is_refused_rather_than_cut),
        cmocka_unit_test(a_full_disk_leaves_the_old_file_and_nothing_else),
        cmocka_unit_test(a_writer_shuts_out_another_and_shows_nothing_until_it_is_closed),
        cmocka_unit_test(what_a_killed_writer_left_is_written_over),
        cmocka_unit_test(a_new_name_is_followed_by_a_sync_of_its_folder),
        cmocka_unit_test(a_lock_shuts_out_another_in_the_same_process_until_it_is_released),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

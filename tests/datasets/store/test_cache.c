#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/memory.h"
#include "core/random.h"
#include "tests/support/datasets.h"
#include "tests/support/faults.h"

/* The number of cache files that match, and the last of them. */
static size_t find_cached(const char *pattern, vn_path *last)
{
    glob_t found = {0};
    size_t count = glob(scratch_path("cache/%s", pattern).text, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    if (count > 0)
        snprintf(last->text, sizeof last->text, "%s", found.gl_pathv[count - 1]);
    globfree(&found);
    return count;
}

static int empty_cache(void **state)
{
    (void)state;
    for (vn_path path; find_cached("*", &path) > 0;)
        assert_int_equal(unlink(path.text), 0);
    return 0;
}

static uint64_t fingerprint(const char *source)
{
    return selected(SOURCES(source), TRAINING).about.fingerprint;
}

TEST(unchanged_data_is_not_read_again)
{
    const vn_path folder = put_kitti("warm", 3);
    const vn_path alias = scratch_path("alias");
    assert_int_equal(symlink("warm", alias.text), 0);
    uint64_t expected = fingerprint(folder.text);
    put_file("loss", "warm/run/log.txt");

    size_t writes = fault_calls(FAULT_WRITE);
    assert_int_equal(fingerprint(folder.text), expected);
    assert_int_equal(fingerprint(alias.text), expected);
    assert_int_equal(fault_calls(FAULT_WRITE), writes);
}

TEST(changed_data_replaces_its_cache)
{
    const vn_path folder = put_kitti("stale", 2);
    const vn_path archive = put_archive("stale.zip", "stale", ".", NULL);
    uint64_t before = fingerprint(folder.text);
    assert_int_equal(fingerprint(archive.text), before);

    const vn_point same_size[3] = {{20, 0, 0, 0}};
    const vn_path scan = scratch_file("stale/training/velodyne/000000.bin", same_size, sizeof same_size);
    assert_int_equal(utimensat(AT_FDCWD, scan.text, (struct timespec[2]){{.tv_sec = 1}, {.tv_sec = 1}}, 0), 0);
    assert_int_not_equal(fingerprint(folder.text), before);

    put_kitti("stale", 3);
    put_archive("stale.zip", "stale", ".", NULL);
    assert_int_equal(selected(SOURCES(folder.text), TRAINING).about.frame_count, 3);
    assert_int_equal(selected(SOURCES(archive.text), TRAINING).about.frame_count, 3);

    vn_path path;
    assert_int_equal(find_cached("*.frames", &path), 2);
}

TEST(a_scan_that_changes_after_opening_is_noticed)
{
    vn_error error;
    const vn_dataset_options options = test_options();
    const vn_path folder = put_kitti("moving", 2);
    vn_dataset *dataset;
    vn_split *split;
    assert_ok(vn_dataset_open(SOURCES(folder.text), 1, &options, &dataset, &error));
    put_file("", "moving/training/velodyne/000001.bin");
    assert_fails(vn_dataset_select(dataset, &TRAINING, &split, &error), VN_IO_FAILED, "000001.bin: changed while");
    vn_dataset_close(dataset);
}

TEST(a_damaged_or_interrupted_cache_file_is_made_again)
{
    const vn_path folder = put_kitti("damage", 3);
    fingerprint(folder.text);

    vn_random random = vn_random_stream(1, "damage", 0);
    for (int round = 0; round < 40; round++) {
        vn_error error;
        vn_path path;
        vn_bytes whole;
        assert_int_equal(find_cached(round % 2 ? "*.frames" : "*.catalog", &path), 1);
        assert_ok(vn_file_load(path.text, VN_MIB, &whole, &error));

        size_t at = round < 16 ? whole.size - 1 - 2 * (size_t)round : vn_random_below(&random, whole.size);
        whole.data[at] ^= 4;
        assert_ok(vn_file_save(path.text, whole.data, round < 32 ? whole.size : at, &error));
        put_file("left by a killed run", "cache/%s.partial", strrchr(path.text, '/') + 1);
        whole.data[at] ^= 4;

        vn_bytes again;
        fingerprint(folder.text);
        assert_ok(vn_file_load(path.text, VN_MIB, &again, &error));
        assert_int_equal(again.size, whole.size);
        assert_memory_equal(again.data, whole.data, whole.size);
        assert_int_equal(find_cached("*.partial", &path), 0);
        free(whole.data);
        free(again.data);
    }
}

TEST(a_short_split_reads_only_its_own_scans)
{
    const vn_path folder = put_kitti("short", 3);
    put_file("seven b", "short/training/velodyne/000002.bin");
    const vn_path list = put_file("1\n", "short.txt");
    assert_string_equal(selected(SOURCES(folder.text), (vn_split_request){.name = list.text, .scans = true}).ids,
                        "000001");
    assert_string_equal(heard_notices(), "");
}

TEST(processes_that_open_the_same_data_at_once_all_succeed)
{
    const vn_path folder = put_kitti("race", 60);
    uint64_t expected = fingerprint(put_archive("race.zip", "race", ".", NULL).text);

    pid_t children[4];
    for (size_t i = 0; i < VN_COUNT(children); i++) {
        children[i] = fork();
        if (children[i] == 0) {
            vn_error error;
            vn_split *split;
            bool opened = select_from(SOURCES(folder.text), TRAINING, &split, &error) == VN_OK;
            _exit(opened && vn_split_about(split)->fingerprint == expected ? 0 : 1);
        }
    }
    for (size_t i = 0; i < VN_COUNT(children); i++) {
        int status;
        assert_int_equal(waitpid(children[i], &status, 0), children[i]);
        assert_int_equal(status, 0);
    }
}

typedef struct {
    const vn_split *split;
    uint64_t hash;
} reading;

/* Hashes all that can be read from the split, or gives 0. */
static void *read_frames(void *context)
{
    reading *job = context;
    for (size_t i = 0; i < vn_split_about(job->split)->frame_count; i++) {
        vn_error error;
        struct {
            vn_point points[64];
            vn_label labels[2];
            vn_camera camera;
        } frame = {0};
        bool read = vn_split_read_points(job->split, i, frame.points, &error) == VN_OK &&
                    vn_split_read_labels(job->split, i, frame.labels, &error) == VN_OK &&
                    vn_split_read_camera(job->split, i, &frame.camera, &error) == VN_OK;
        job->hash = read ? vn_hash(job->hash, &frame, sizeof frame) : 0;
    }
    return NULL;
}

TEST(frames_are_read_from_two_threads_with_no_allocation_even_if_the_cache_is_deleted)
{
    vn_error error;
    const vn_path folder = put_kitti("threads", 40);
    vn_split *split;
    assert_ok(select_from(SOURCES(folder.text), TRAINING, &split, &error));
    reading jobs[3] = {{.split = split}, {.split = split}, {.split = split}};
    read_frames(&jobs[0]);
    empty_cache(NULL);

    size_t allocations = fault_calls(FAULT_ALLOCATION);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, read_frames, &jobs[1]), 0);
    read_frames(&jobs[2]);
    assert_int_equal(pthread_join(thread, NULL), 0);

    assert_int_equal(fault_calls(FAULT_ALLOCATION), allocations);
    assert_true(jobs[0].hash != 0 && jobs[1].hash == jobs[0].hash && jobs[2].hash == jobs[0].hash);
    vn_split_close(split);
}

TEST(a_cache_folder_that_cannot_be_made_names_the_option)
{
    vn_error error;
    const vn_path folder = put_kitti("homeless", 1);
    const vn_path file = put_file("", "a-file");
    vn_dataset *dataset;
    assert_fails(vn_dataset_open(SOURCES(folder.text), 1, &(vn_dataset_options){.cache = file.text}, &dataset, &error),
                 VN_IO_FAILED, "--cache");
}

/* Skipping is allowed, and must not swallow a failure that is not the frame's. */
static vn_status select_afresh(void *sources, vn_error *error)
{
    empty_cache(NULL);
    vn_split_request request = TRAINING;
    request.skip_unreadable = true;

    vn_split *split;
    VN_TRY(select_from(sources, request, &split, error));
    assert_int_equal(vn_split_about(split)->frame_count, 1);
    vn_split_close(split);
    return VN_OK;
}

static void no_partial_file_is_left(void *context)
{
    (void)context;
    vn_path path;
    assert_int_equal(find_cached("*.partial", &path), 0);
}

TEST(any_allocation_or_write_may_fail)
{
    put_kitti("faults", 3);
    put_file("0\n1\n", "faults/ImageSets/train.txt");
    put_file("2\n", "faults/ImageSets/val.txt");
    put_file("seven b", "faults/training/velodyne/000001.bin");
    assert_int_equal(symlink("training/calib", scratch_path("faults/linked").text), 0);

    const vn_path sources[] = {scratch_path("faults"), put_archive("faults.zip", "faults", ".", NULL)};
    for (size_t i = 0; i < 2; i++) {
        void *context = (void *)SOURCES(sources[i].text);
        assert_true(fail_each(FAULT_ALLOCATION, select_afresh, no_partial_file_is_left, context) > 30);
        assert_true(fail_each(FAULT_WRITE, select_afresh, no_partial_file_is_left, context) >= 8);
    }
}

static vn_status read_results(void *source, vn_error *error)
{
    empty_cache(NULL);
    const vn_dataset_options options = test_options();
    vn_results *results;
    VN_TRY(vn_results_open(source, &options, &results, error));

    vn_labels labels = {0};
    vn_status status = vn_results_read(results, "a", NULL, &labels, error);
    vn_labels_free(&labels);
    vn_results_close(results);
    return status;
}

TEST(any_allocation_may_fail_while_results_are_read)
{
    put_file("10 2 -1 4 2 1.5 0.3 car\n", "found/a.txt");
    vn_path folder = scratch_path("found");
    assert_true(fail_each(FAULT_ALLOCATION, read_results, NULL, folder.text) > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(unchanged_data_is_not_read_again, empty_cache),
        cmocka_unit_test_setup(changed_data_replaces_its_cache, empty_cache),
        cmocka_unit_test_setup(a_scan_that_changes_after_opening_is_noticed, empty_cache),
        cmocka_unit_test_setup(a_damaged_or_interrupted_cache_file_is_made_again, empty_cache),
        cmocka_unit_test_setup(a_short_split_reads_only_its_own_scans, empty_cache),
        cmocka_unit_test_setup(processes_that_open_the_same_data_at_once_all_succeed, empty_cache),
        cmocka_unit_test_setup(frames_are_read_from_two_threads_with_no_allocation_even_if_the_cache_is_deleted,
                               empty_cache),
        cmocka_unit_test_setup(a_cache_folder_that_cannot_be_made_names_the_option, empty_cache),
        cmocka_unit_test_setup(any_allocation_or_write_may_fail, empty_cache),
        cmocka_unit_test_setup(any_allocation_may_fail_while_results_are_read, empty_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

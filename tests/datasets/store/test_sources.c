#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/memory.h"
#include "core/random.h"
#include "datasets/points/points.h"
#include "tests/support/datasets.h"

static uint64_t fingerprint(const char *const *sources)
{
    return selected(sources, TRAINING).about.fingerprint;
}

static void put_link(const char *target, const char *name)
{
    assert_int_equal(symlink(target, scratch_path("%s", name).text), 0);
}

static size_t offset_of(const vn_bytes *bytes, const void *wanted, size_t size)
{
    size_t at = 0;
    while (at + size <= bytes->size && memcmp(bytes->data + at, wanted, size) != 0)
        at++;
    assert_true(at + size <= bytes->size);
    return at;
}

TEST(a_folder_three_zips_and_a_tar_give_the_same_frames)
{
    const vn_path folder = put_kitti("same", 12);
    const vn_path scans = put_archive("scans.zip", "same", "training/velodyne", "zip:compression=store,zip:zip64");
    const vn_path calib = put_archive("a-calib.zip", "same", "training/calib", NULL);
    const vn_path labels = put_archive("z-labels.zip", "same", "training/label_2", NULL);
    uint64_t expected = fingerprint(SOURCES(folder.text));

    assert_int_equal(fingerprint(SOURCES(scans.text, calib.text, labels.text)), expected);
    assert_int_equal(fingerprint(SOURCES(labels.text, scans.text, calib.text)), expected);
    assert_int_equal(fingerprint(SOURCES(labels.text, folder.text, folder.text)), expected);

    static const char *const names[] = {"same.tar", "same.tar.gz", "same.tar.bz2", "same.tar.xz", "same.zip"};
    for (size_t i = 0; i < VN_COUNT(names); i++) {
        const vn_path archive = put_archive(names[i], "same", ".", NULL);
        assert_int_equal(fingerprint(SOURCES(archive.text)), expected);
    }

    put_file("", "same/training/label_2/000007.txt");
    assert_int_not_equal(fingerprint(SOURCES(folder.text)), expected);
}

TEST(an_archive_stands_for_the_folder_of_its_name)
{
    const vn_path folder = put_kitti("flat", 2);
    const vn_path scans = put_archive("velodyne.zip", "flat/training/velodyne", ".", NULL);
    const vn_path labels = put_archive("label_2.tar.gz", "flat/training/label_2", ".", NULL);
    const vn_path calib = scratch_path("flat/training/calib/");
    assert_int_equal(fingerprint(SOURCES(scans.text, labels.text, calib.text)), fingerprint(SOURCES(folder.text)));
}

TEST(an_archive_cut_anywhere_is_said_to_be_cut_short)
{
    put_kitti("cut", 4);
    static const char *const names[] = {"cut.zip", "cut.tar.gz", "cut.tar"};
    vn_random random = vn_random_stream(1, "cuts", 0);
    for (size_t i = 0; i < VN_COUNT(names); i++) {
        const vn_path path = put_archive(names[i], "cut", "training", NULL);
        vn_bytes whole = load_file(path);
        size_t end = whole.size;
        while (whole.data[end - 1] == 0)
            end--;

        char words[64];
        snprintf(words, sizeof words, "%s: the archive is cut short", names[i]);
        for (size_t cut = 0; cut < 40; cut++) {
            size_t between_members = vn_min(512 * cut, end / 2);
            scratch_file(names[i], whole.data, cut < 20 ? between_members : vn_random_below(&random, end - 40));
            assert_split_refused(SOURCES(path.text), TRAINING, words);
        }
        free(whole.data);
    }
}

TEST(a_tar_that_ends_in_room_set_aside_is_said_to_be_cut_short)
{
    put_kitti("room", 4);
    const vn_path path = put_archive("room.tar", "room", "training", NULL);
    assert_int_equal(truncate(path.text, 8192), 0);
    assert_int_equal(truncate(path.text, 2 * VN_MIB), 0);
    assert_split_refused(SOURCES(path.text), TRAINING, "room.tar: the archive is cut short");
}

TEST(a_flipped_bit_in_a_zip_spoils_only_its_frame)
{
    put_kitti("flip", 3);
    const vn_path path = put_archive("flip.zip", "flip", "training", "zip:compression=store");
    vn_bytes bytes = load_file(path);
    bytes.data[offset_of(&bytes, &(vn_point){11, 0.01f, -1, 0.5f}, sizeof(vn_point))] ^= 1;
    scratch_file("flip.zip", bytes.data, bytes.size);
    free(bytes.data);

    vn_split_request request = TRAINING;
    assert_split_refused(SOURCES(path.text), request,
                         "flip.zip/training/velodyne/000001.bin: the archive is cut short or");
    request.skip_unreadable = true;
    assert_string_equal(selected(SOURCES(path.text), request).ids, "000000 000002");
}

TEST(what_is_no_data_set_is_named)
{
    vn_error error;
    vn_split *split;
    const vn_path absent = scratch_path("absent.zip");
    assert_fails(select_from(SOURCES(absent.text), TRAINING, &split, &error), VN_IO_FAILED, "absent.zip: cannot open");

    const vn_path scan = put_file("1 2 3\n", "scan.xyz");
    assert_split_refused(SOURCES(scan.text), TRAINING, "scan.xyz: is neither a folder nor a whole zip or tar archive");
    assert_split_refused(SOURCES(put_file("{}", "mix.json").text), TRAINING, "a mix file goes by itself");

    assert_false(vn_is_dataset(scan.text));
    assert_true(vn_is_dataset(absent.text));
    assert_true(vn_is_dataset("DATA.TAR.GZ"));
    assert_true(vn_is_dataset(scratch_path(".").text));
}

TEST(junk_is_ignored)
{
    const vn_path folder = put_kitti("junk", 2);
    uint64_t expected = fingerprint(SOURCES(folder.text));

    static const char *const junk[] = {
        "__MACOSX/training/velodyne/000001.bin", "training/velodyne/._000001.bin", "training/label_2/.DS_Store",
        "training/velodyne/README.txt",          "training/label_2/readme.txt",    "training/label_2/000001.txt~",
        ".old/training/label_2/000001.txt",      "training/planes/000001.txt",     "training/velodyne/Thumbs.db",
    };
    for (size_t i = 0; i < VN_COUNT(junk); i++)
        put_file("junk", "junk/%s", junk[i]);

    const vn_path archive = put_archive("junk.zip", "junk", ".", NULL);
    assert_int_equal(fingerprint(SOURCES(folder.text)), expected);
    assert_string_equal(heard_notices(), "");
    assert_int_equal(fingerprint(SOURCES(archive.text)), expected);
    assert_string_equal(heard_notices(), "");
}

TEST(links_are_followed_but_not_around_or_upwards)
{
    const vn_path real = put_kitti("links/real", 2);
    put_kitti_frame("links/neighbour/training", 5);
    put_link("../../real/training/velodyne", "links/set/training/velodyne");
    put_link("../../real/training/calib", "links/set/training/calib");
    put_link("../../../real/training/label_2/000000.txt", "links/set/training/label_2/000000.txt");
    put_link("../../../real/training/label_2/000001.txt", "links/set/training/label_2/000001.txt");
    put_link("../..", "links/set/training/up");
    put_link("knot", "links/set/knot");

    /* Every folder here leads to every other: 12! paths without a repeat. */
    for (int from = 0; from < 12; from++) {
        for (int to = 0; to < 12; to++)
            assert_int_equal(
                symlink(scratch_path("links/set/%d", to).text, scratch_path("links/set/%d/%d", from, to).text), 0);
    }

    const vn_path set = scratch_path("links/set");
    assert_int_equal(fingerprint(SOURCES(set.text)), fingerprint(SOURCES(real.text)));
}

TEST(a_link_as_a_source_keeps_the_meaning_of_its_name)
{
    put_file("1 2 3\n", "named/drive/a.xyz");
    put_link("drive", "named/points");
    const vn_path points = scratch_path("named/points");
    assert_string_equal(selected(SOURCES(points.text), (vn_split_request){.scans = true}).ids, "a");
}

TEST(a_link_with_no_contents_is_not_taken_for_an_empty_file)
{
    const vn_path folder = put_kitti("hollow", 2);
    remove_file("hollow/training/label_2/000001.txt");
    put_link("000000.txt", "hollow/training/label_2/000001.txt");
    const vn_path archive = put_archive("hollow.tar", "hollow", "training", NULL);
    assert_split_refused(SOURCES(archive.text), TRAINING, "000001.txt: is only a link in the archive");

    remove_file("hollow/training/label_2/000000.txt");
    put_file("", "hollow/training/label_2/000002.txt");
    assert_split_refused(SOURCES(folder.text), TRAINING, "000001.txt: cannot open");
}

TEST(a_member_beyond_the_limit_is_refused_unread)
{
    const vn_path folder = put_kitti("large", 2);
    assert_int_equal(truncate(scratch_path("large/training/velodyne/000001.bin").text, VN_MAX_SCAN_BYTES + 16), 0);
    assert_split_refused(SOURCES(folder.text), TRAINING, "000001.bin: is larger than the limit of 1024 MiB");

    put_kitti("large", 2);
    assert_int_equal(truncate(scratch_path("large/training/label_2/000001.txt").text, VN_MAX_LABEL_BYTES + 1), 0);
    const vn_path archive = put_archive("large.zip", "large", "training", NULL);
    assert_split_refused(SOURCES(archive.text), TRAINING, "000001.txt: is larger than the limit");
}

TEST(two_files_for_one_frame_are_an_error_unless_they_are_equal_labels)
{
    const vn_path folder = put_kitti("twice", 2);
    const vn_path half = scratch_path("twice/training");
    const vn_path labels = put_archive("twice-labels.zip", "twice", "training/label_2", NULL);
    const vn_path scans = put_archive("twice-scans.zip", "twice", "training/velodyne", NULL);
    assert_string_equal(selected(SOURCES(folder.text, half.text, labels.text), TRAINING).ids, "000000 000001");
    assert_split_refused(SOURCES(folder.text, scans.text), TRAINING, "two files for the same id, 000000");

    put_file("", "twice/training/label_2/000001.txt");
    assert_split_refused(SOURCES(folder.text, labels.text), TRAINING, "twice-labels.zip/training/label_2/000001.txt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_folder_three_zips_and_a_tar_give_the_same_frames),
        cmocka_unit_test(an_archive_stands_for_the_folder_of_its_name),
        cmocka_unit_test(an_archive_cut_anywhere_is_said_to_be_cut_short),
        cmocka_unit_test(a_tar_that_ends_in_room_set_aside_is_said_to_be_cut_short),
        cmocka_unit_test(a_flipped_bit_in_a_zip_spoils_only_its_frame),
        cmocka_unit_test(what_is_no_data_set_is_named),
        cmocka_unit_test(junk_is_ignored),
        cmocka_unit_test(links_are_followed_but_not_around_or_upwards),
        cmocka_unit_test(a_link_as_a_source_keeps_the_meaning_of_its_name),
        cmocka_unit_test(a_link_with_no_contents_is_not_taken_for_an_empty_file),
        cmocka_unit_test(a_member_beyond_the_limit_is_refused_unread),
        cmocka_unit_test(two_files_for_one_frame_are_an_error_unless_they_are_equal_labels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

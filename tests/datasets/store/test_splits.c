#include <stdio.h>
#include <string.h>

#include "core/memory.h"
#include "core/random.h"
#include "datasets/store/ids.h"
#include "tests/support/datasets.h"

#define USUAL(split) ((vn_split_request){.usual = (split), .scans = true})
#define NAMED(text) ((vn_split_request){.name = (text), .scans = true})

static const char *frames[] = {"000000", "000001", "007", "07", "000012", "Lane", "100001", "scan 2", "1612.25"};

typedef struct {
    char marks[VN_COUNT(frames) + 1]; /* an x for each listed frame, else a dot */
    vn_absent_ids absent;
} listing;

static vn_status parse(const char *text, listing *found, vn_error *error)
{
    bool listed[VN_COUNT(frames)] = {0};
    *found = (listing){0};
    VN_TRY(vn_ids_parse("list.txt", &(vn_bytes){(char *)text, strlen(text)}, &(vn_ids){frames, VN_COUNT(frames)},
                        listed, &found->absent, error));
    for (size_t i = 0; i < VN_COUNT(frames); i++)
        found->marks[i] = listed[i] ? 'x' : '.';
    return VN_OK;
}

TEST(a_list_reads_the_same_however_it_was_saved)
{
    static const char *const texts[] = {
        "000001\n000012\n",
        "\357\273\277000012\r\n\r\n000001",
        "1\n12\n12\n1\n",
        "1.0\n12.00\n",
        "# fold one\nMy frames\nid\n 000001 \n\t000012\n",
        "frame;;\n\"000001\";;\n;;\n;12;\n",
        "=\"000001\"\n'000012\n",
        "000001, 000012",
        "1 12\n",
        ",id\n0,000001\n1,000012\n",
        "Frame\tnote\n1\tlane 0 is shut\n12\t\n",
        "note,id\nwet;dark,1\ndry,12\n",
        "note\tid\nvery wet, dark\t1\n\t12\n",
        "\357\273\277000001\n\357\273\277000012\n",
        "Frame ID,weather\n1,sun\n12,rain\n",
        "Scan id\n1\n12\n",
        "['000001', '000012']",
        "[\n  \"000001\",\n  \"000012\"\n]\n",
        "000001.bin\n000012.PCD.bin\n",
        "training/velodyne/000001.bin\nC:\\lidar\\000012.pcd\n",
        "/home/My data/velodyne/000001.bin\n/home/My data/velodyne/000012.bin\n",
        "velodyne/000001.bin velodyne/000012.bin",
    };
    for (size_t i = 0; i < VN_COUNT(texts); i++) {
        vn_error error;
        listing found;
        assert_ok(parse(texts[i], &found, &error));
        assert_string_equal(found.marks, ".x..x....");
        assert_int_equal(found.absent.count, 0);
    }
}

TEST(ids_may_be_words_and_times)
{
    vn_error error;
    listing found;
    assert_ok(parse("lane\nscan 2\n1612.25\n07\n", &found, &error));
    assert_string_equal(found.marks, "...x.x.xx");
}

TEST(what_names_no_frame_is_counted_and_selects_nothing)
{
    vn_error error;
    listing found;
    assert_ok(parse("Fold 1\n000012\n000013\n1.5\nother\n", &found, &error));
    assert_string_equal(found.marks, "....x....");
    assert_int_equal(found.absent.count, 4);
    assert_string_equal(found.absent.first, "Fold 1");
}

TEST(an_ambiguous_list_is_refused)
{
    vn_error error;
    listing found;
    assert_fails(parse("1\n7\n", &found, &error), VN_BAD_INPUT, "line 2: 7 could be frame 007 or 07");
    assert_fails(parse("note,id\n\"a\nb\",1\n", &found, &error), VN_BAD_INPUT, "line 2: a quotation does not end");
    assert_fails(parse("100,001\n", &found, &error), VN_BAD_INPUT, "line 1: 100,001 could be one id or two");
    assert_fails(parse(",0\n0,000012\n1,100001\n", &found, &error), VN_BAD_INPUT, "line 2: has several columns");
    assert_fails(parse("0\n000012\n", &found, &error), VN_BAD_INPUT, "line 1: 0 could be a frame or");
}

TEST(any_subset_in_any_order_is_selected_in_the_order_of_its_numbers)
{
    for (int number = 0; number < 30; number++)
        put_file("", "subsets/labels/%d.txt", number);

    const vn_path folder = scratch_path("subsets");
    for (uint64_t seed = 0; seed < 10; seed++) {
        vn_random random = vn_random_stream(seed, "subset", 0);
        char text[256] = "";
        bool listed[30] = {0};
        for (int i = 0; i < 12; i++) {
            size_t number = vn_random_below(&random, 30);
            listed[number] = true;
            snprintf(text + strlen(text), 8, "%0*zu\n", i % 5, number);
        }

        char expected[256] = "";
        for (int number = 0; number < 30; number++) {
            if (listed[number])
                snprintf(expected + strlen(expected), 8, " %d", number);
        }
        const vn_path list = scratch_text("subset.txt", text);
        const vn_split_request request = {.name = list.text, .labels = true};
        assert_string_equal(selected(SOURCES(folder.text), request).ids, expected + 1);
    }
}

TEST(the_usual_split_is_every_frame_where_there_is_no_list)
{
    const vn_path folder = put_kitti("listless", 2);
    for (vn_usual_split usual = VN_SPLIT_ALL; usual <= VN_SPLIT_VAL; usual++) {
        selection found = selected(SOURCES(folder.text), USUAL(usual));
        assert_string_equal(found.ids, "000000 000001");
        assert_int_equal(found.about.fell_back, usual != VN_SPLIT_ALL);
    }
    assert_split_refused(SOURCES(folder.text), NAMED("val"), "it has no lists in ImageSets/");
    assert_split_refused(SOURCES(folder.text), NAMED("val"), "give its path with its extension");
}

TEST(training_never_has_val_frames_by_default)
{
    const vn_path folder = put_kitti("held", 4);
    put_file("1\n3\n", "held/ImageSets/Val.txt");
    selection found = selected(SOURCES(folder.text), TRAINING);
    assert_string_equal(found.ids, "000000 000002");
    assert_false(found.about.fell_back);
    assert_string_equal(selected(SOURCES(folder.text), USUAL(VN_SPLIT_VAL)).ids, "000001 000003");

    put_file("0\n1\n", "held/ImageSets/train.txt");
    assert_string_equal(selected(SOURCES(folder.text), TRAINING).ids, "000000");
    assert_contains(heard_notices(), "in the val list too: 1");
    assert_string_equal(selected(SOURCES(folder.text), NAMED("train")).ids, "000000 000001");

    put_file("0\n1\n", "held/ImageSets/Val.txt");
    assert_split_refused(SOURCES(folder.text), TRAINING, "no frames are left to train on");
}

TEST(labelled_frames_that_no_list_has_are_reported)
{
    const vn_path folder = put_kitti("grown", 5);
    remove_file("grown/training/label_2/000004.txt");
    put_file("0\n", "grown/ImageSets/train.txt");
    put_file("1\n", "grown/ImageSets/val.txt");
    put_file("0\n", "grown/ImageSets/notes.csv");
    put_file("2\n", "grown/ImageSets/test.txt"); /* KITTI's has the ids of other frames */
    assert_string_equal(selected(SOURCES(folder.text), TRAINING).ids, "000000");
    assert_contains(heard_notices(),
                    "train.txt: labelled frames left out for being in no list: 2 (the first is 000002)");

    put_file("2\n3\n", "grown/ImageSets/night.txt");
    put_file("0,1\n1,2\n", "grown/ImageSets/notes.csv"); /* no list, and no obstacle */
    assert_string_equal(selected(SOURCES(folder.text), TRAINING).ids, "000000");
    assert_string_equal(heard_notices(), "");
}

TEST(lists_that_only_seem_to_hold_frames_back_are_reported)
{
    for (int number = 0; number < 5; number++)
        put_file("", "idle/points/%d.bin", number);
    put_file("0\n", "idle/ImageSets/val.txt");
    put_file("0\n1\n", "idle/ImageSets/validation.txt");
    put_file("2\n3\n", "idle/ImageSets/test.txt");
    put_file("4\n", "idle/ImageSets/night.txt");
    const vn_path folder = scratch_path("idle");
    assert_string_equal(selected(SOURCES(folder.text), USUAL(VN_SPLIT_TRAIN)).ids, "1 2 3 4");
    assert_contains(heard_notices(), "validation.txt: frames of this list that are trained on: 1.");
    assert_contains(heard_notices(), "test.txt: frames of this list that are trained on: 2.");
    assert_null(strstr(heard_notices(), "night"));

    put_file("4\n", "idle/ImageSets/train.txt");
    assert_string_equal(selected(SOURCES(folder.text), USUAL(VN_SPLIT_TRAIN)).ids, "4");
    assert_string_equal(heard_notices(), "");
}

TEST(two_data_sets_with_lists_of_their_own_are_sent_to_a_mix)
{
    put_file("", "monday/points/a.bin");
    put_file("a\n", "monday/ImageSets/val.txt");
    put_file("", "tuesday/points/b.bin");
    put_file("b\n", "tuesday/ImageSets/val.txt");
    assert_split_refused(SOURCES(scratch_path("monday").text, scratch_path("tuesday").text), TRAINING,
                         "the same split, val; join them into one. To train on separate data sets, list them in a mix");
}

TEST(lists_are_found_beside_the_training_folder)
{
    put_kitti("beside", 3);
    put_file("1\n", "beside/ImageSets/val.txt");
    const vn_path half = scratch_path("beside/training/");
    const vn_path dot = scratch_path("beside/training/.");
    const vn_path scans = scratch_path("beside/training/velodyne");
    assert_string_equal(selected(SOURCES(half.text), TRAINING).ids, "000000 000002");
    assert_string_equal(selected(SOURCES(dot.text), TRAINING).ids, "000000 000002");
    assert_string_equal(selected(SOURCES(scans.text), USUAL(VN_SPLIT_TRAIN)).ids, "000000 000002");
}

TEST(the_testing_half_is_never_mixed_with_the_training_half)
{
    const vn_path folder = put_kitti("halves", 2);
    const vn_path list = put_file("1\n", "halves/ImageSets/test.txt");
    put_file("0\n", "halves/ImageSets/val.txt");
    assert_split_refused(SOURCES(folder.text), NAMED("test"), "KITTI's testing/ folder");
    assert_int_equal(selected(SOURCES(folder.text), NAMED(list.text)).about.max_points, 3);

    put_kitti_frame("halves/testing", 1);
    put_kitti_frame("halves/testing", 2);
    remove_file("halves/testing/label_2/000001.txt");
    remove_file("halves/testing/label_2/000002.txt");
    put_file("", "halves/testing/velodyne/000001.bin");

    assert_string_equal(selected(SOURCES(folder.text), USUAL(VN_SPLIT_ALL)).ids, "000000 000001");
    assert_string_equal(selected(SOURCES(folder.text), NAMED("testing")).ids, "000001 000002");
    assert_int_equal(selected(SOURCES(folder.text), NAMED("test")).about.max_points, 0);
    assert_int_equal(selected(SOURCES(folder.text), NAMED(list.text)).about.max_points, 0);
    assert_split_refused(SOURCES(folder.text), ((vn_split_request){.name = "testing", .labels = true}),
                         "have no labels");
    assert_split_refused(SOURCES(folder.text), NAMED("tset"), "its splits are val, test, training, testing");

    const vn_path half = scratch_path("halves/testing");
    assert_string_equal(selected(SOURCES(half.text), USUAL(VN_SPLIT_VAL)).ids, "000001 000002");

    remove_file("halves/ImageSets/test.txt");
    assert_string_equal(selected(SOURCES(folder.text), NAMED("test")).ids, "000001 000002");
}

TEST(scans_in_a_folder_of_another_name_bring_up_the_layouts)
{
    put_file("", "renamed/clouds/a.bin");
    put_file("", "renamed/labels/a.txt");
    assert_split_refused(SOURCES(scratch_path("renamed").text), USUAL(VN_SPLIT_TRAIN), "points/ID.npy");
}

TEST(outside_kitti_a_test_list_is_like_any_other)
{
    put_file("", "custom/points/a.bin");
    put_file("", "custom/points/b.bin");
    put_file("b\n", "custom/ImageSets/test.txt");
    const vn_path folder = scratch_path("custom");
    assert_string_equal(selected(SOURCES(folder.text), NAMED("test")).ids, "b");
}

TEST(listed_ids_with_no_frame_are_reported)
{
    const vn_path folder = put_kitti("absent", 2);
    put_file("000001\n000008\n000009\n", "absent/ImageSets/val.txt");
    selection found = selected(SOURCES(folder.text), NAMED("val"));
    assert_string_equal(found.ids, "000001");
    assert_int_equal(found.about.absent, 2);
    assert_contains(heard_notices(), "val.txt: listed, but not in the data set: 2 (the first is \"000008\")");

    put_file("000008\n", "absent/ImageSets/val.txt");
    vn_split_request request = NAMED("val");
    assert_split_refused(SOURCES(folder.text), request, "none of the listed ids");
    request.may_be_empty = true;
    assert_int_equal(selected(SOURCES(folder.text), request).about.frame_count, 0);
}

TEST(two_splits_know_what_they_share)
{
    const vn_path folder = put_kitti("shared", 12);
    put_file("1\n9\n10\n", "shared/ImageSets/a.txt");
    put_file("0\n9\n10\n11\n", "shared/ImageSets/b.txt");

    vn_error error;
    const vn_dataset_options options = test_options();
    vn_dataset *dataset;
    vn_split *a;
    vn_split *b;
    assert_ok(vn_dataset_open(SOURCES(folder.text), 1, &options, &dataset, &error));
    assert_true(vn_dataset_has_list(dataset, "a"));
    assert_false(vn_dataset_has_list(dataset, "val"));
    assert_ok(vn_dataset_select(dataset, &NAMED("a"), &a, &error));
    assert_ok(vn_dataset_select(dataset, &NAMED("b"), &b, &error));
    assert_int_equal(vn_split_overlap(a, b), 2);

    vn_split_close(a);
    vn_split_close(b);
    vn_dataset_close(dataset);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_reads_the_same_however_it_was_saved),
        cmocka_unit_test(ids_may_be_words_and_times),
        cmocka_unit_test(what_names_no_frame_is_counted_and_selects_nothing),
        cmocka_unit_test(an_ambiguous_list_is_refused),
        cmocka_unit_test(any_subset_in_any_order_is_selected_in_the_order_of_its_numbers),
        cmocka_unit_test(the_usual_split_is_every_frame_where_there_is_no_list),
        cmocka_unit_test(training_never_has_val_frames_by_default),
        cmocka_unit_test(labelled_frames_that_no_list_has_are_reported),
        cmocka_unit_test(lists_that_only_seem_to_hold_frames_back_are_reported),
        cmocka_unit_test(two_data_sets_with_lists_of_their_own_are_sent_to_a_mix),
        cmocka_unit_test(lists_are_found_beside_the_training_folder),
        cmocka_unit_test(the_testing_half_is_never_mixed_with_the_training_half),
        cmocka_unit_test(scans_in_a_folder_of_another_name_bring_up_the_layouts),
        cmocka_unit_test(outside_kitti_a_test_list_is_like_any_other),
        cmocka_unit_test(listed_ids_with_no_frame_are_reported),
        cmocka_unit_test(two_splits_know_what_they_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <archive.h>
#include <archive_entry.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/box.h"
#include "core/memory.h"
#include "core/random.h"
#include "datasets/metrics/metric.h"
#include "tests/support/testing.h"

#define FOUND (100.0 / 11) /* R11 where one object is found, and nothing else */

/* LIST(a, b) is a frame's labels or results. */
#define LIST(...) (&(vn_labels){.items = (vn_label[]){__VA_ARGS__}, .count = VN_COUNT(((vn_label[]){__VA_ARGS__}))})

enum {
    CAR,
    PEDESTRIAN,
    CYCLIST
};

/* 100 pixels and 10 metres long, from `start` pixels on: in every measure, a shift by s overlaps (100-s) / (100+s). */
static vn_label tall(const char *name, double start, double score, double pixels)
{
    vn_label label = vn_label_of(name, &(vn_box){0}, score);
    label.kitti = (vn_kitti_row){0, 0, 0, start, 100, start + 100, 100 + pixels, 2, 2, 10, start / 10, 2, 20, 0};
    return label;
}

static vn_label at(const char *name, double start, double score)
{
    return tall(name, start, score, 50);
}

static vn_label dont_care(double left, double right)
{
    return (vn_label){"DontCare", .dont_care = 1,
                      .kitti = {-1, -1, -10, left, 0, right, 300, -1, -1, -1, -1000, -1000, -1000, -10}};
}

static vn_scores scores_of(const vn_labels *labels, const vn_labels *results, size_t frames)
{
    vn_error error;
    vn_metric *metric;
    assert_ok(vn_metric_create(&(vn_metric_settings){.kind = VN_METRIC_KITTI}, &metric, &error));
    for (size_t i = 0; i < frames; i++)
        assert_ok(vn_metric_add(metric, &labels[i], &results[i], &error));

    vn_scores scores;
    vn_metric_finish(metric, &scores);
    vn_metric_free(metric);
    return scores;
}

static vn_kitti_score score(size_t class_index, const vn_labels *labels, const vn_labels *results)
{
    return scores_of(labels, results, 1).classes[class_index].kitti;
}

/* Moderate R11 in the image, from above and in 3D. */
static void assert_r11(vn_kitti_score score, double image, double bev, double volume)
{
    assert_near(score.ap[VN_MEASURE_IMAGE].r11[VN_MODERATE], image, 1e-9);
    assert_near(score.ap[VN_MEASURE_BEV].r11[VN_MODERATE], bev, 1e-9);
    assert_near(score.ap[VN_MEASURE_3D].r11[VN_MODERATE], volume, 1e-9);
}

static void assert_all(vn_kitti_score score, double r11)
{
    assert_r11(score, r11, r11, r11);
}

TEST(a_perfect_detector_needs_more_than_forty_objects_for_100)
{
    vn_label cars[41];
    for (size_t i = 0; i < VN_COUNT(cars); i++)
        cars[i] = at(i % 2 ? "car" : "CAR", 200 * (double)i, 1);

    const double expected[][3] = {{1, FOUND, 0}, {40, 10 * FOUND, 97.5}, {41, 100, 100}};
    for (size_t i = 0; i < VN_COUNT(expected); i++) {
        const vn_labels frame = {.items = cars, .count = (size_t)expected[i][0]};
        vn_scores scores = scores_of(&frame, &frame, 1);
        assert_all(scores.classes[CAR].kitti, expected[i][1]);
        assert_near(scores.mean_ap, expected[i][2], 1e-9);
    }
}

TEST(an_overlap_must_exceed_the_class_threshold)
{
    vn_label half = at("Cyclist", 0, 1);
    half.kitti.right = 50;
    half.kitti.length = 5;
    assert_all(score(CYCLIST, LIST(at("Cyclist", 0, 1)), LIST(half)), 0);
    assert_all(score(CYCLIST, LIST(at("Cyclist", 0, 1)), LIST(at("Cyclist", 33, 1))), FOUND);
    assert_all(score(CAR, LIST(at("Car", 0, 1)), LIST(at("Car", 17, 1))), FOUND);
    assert_all(score(CAR, LIST(at("Car", 0, 1)), LIST(at("Car", 18, 1))), 0);
}

TEST(a_box_hangs_from_its_bottom_face_and_turns_clockwise)
{
    vn_label taller = at("Cyclist", 0, 1);
    taller.kitti.height = 3.9;
    assert_all(score(CYCLIST, LIST(at("Cyclist", 0, 1)), LIST(taller)), FOUND);
    taller.kitti.y -= 0.2;
    assert_r11(score(CYCLIST, LIST(at("Cyclist", 0, 1)), LIST(taller)), FOUND, FOUND, 0);

    vn_label turned = at("Car", 0, 1);
    turned.kitti.rotation = M_PI_4;
    vn_label slid = turned;
    slid.kitti.x += 1;
    slid.kitti.z -= 1;
    assert_all(score(CAR, LIST(turned), LIST(slid)), FOUND);
}

TEST(difficulties_nest_and_their_limits_are_exact)
{
    const struct {
        double pixels, occlusion, truncation;
        size_t counted[VN_DIFFICULTIES];
    } cases[] = {
        {40.01, 0, 0.15, {1, 1, 1}}, {40, 0, 0, {0, 1, 1}},   {25, 0, 0, {0, 0, 0}}, {50, 1, 0.3, {0, 1, 1}},
        {50, 0, 0.16, {0, 1, 1}},    {50, 2, 0.5, {0, 0, 1}}, {50, 3, 0, {0, 0, 0}}, {50, 0, 0.51, {0, 0, 0}},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        vn_label car = tall("Car", 0, 1, cases[i].pixels);
        car.kitti.occlusion = cases[i].occlusion;
        car.kitti.truncation = cases[i].truncation;
        vn_kitti_score result = score(CAR, LIST(car), &(vn_labels){0});
        assert_memory_equal(result.objects, cases[i].counted, sizeof result.objects);
    }
}

TEST(a_detection_is_small_only_below_the_height)
{
    assert_all(score(CAR, LIST(at("Car", 0, 1)), LIST(at("Car", 0, 0.5), tall("Car", 500, 0.9, 24.99))), FOUND);
    assert_all(score(CAR, LIST(at("Car", 0, 1)), LIST(at("Car", 0, 0.5), tall("Car", 500, 0.9, 25))), FOUND / 2);
    assert_all(score(CAR, LIST(at("Car", 0, 1)), LIST(tall("Car", 0, 1, 0))), 0);
}

TEST(only_a_twin_class_is_neutral)
{
    const vn_labels *cars = LIST(at("Car", 0, 0.5), at("Car", 500, 0.9));
    assert_all(score(CAR, LIST(at("Car", 0, 1), at("Van", 500, 1)), cars), FOUND);
    assert_all(score(CAR, LIST(at("Car", 0, 1), at("Truck", 500, 1)), cars), FOUND / 2);

    const vn_labels *people = LIST(at("Pedestrian", 0, 0.5), at("Pedestrian", 500, 0.9));
    assert_all(score(PEDESTRIAN, LIST(at("Pedestrian", 0, 1), at("Person_sitting", 500, 1)), people), FOUND);
}

TEST(labels_choose_in_file_order)
{
    assert_all(score(CAR, LIST(at("Van", 10, 1), at("Car", 0, 1)), LIST(at("Car", 0, 1))), 0);
    assert_all(score(CAR, LIST(at("Car", 0, 1), at("Van", 10, 1)), LIST(at("Car", 10, 1))), FOUND);
}

TEST(a_small_detection_of_another_class_can_take_a_label)
{
    const vn_labels *labels = LIST(tall("Cyclist", 0, 1, 30));
    assert_all(score(CYCLIST, labels, LIST(tall("Cyclist", 0, 0.5, 30), tall("Pedestrian", 0, 0.9, 24))), 0);
    assert_all(score(CYCLIST, labels, LIST(tall("Cyclist", 0, 0.5, 30), tall("Pedestrian", 0, 0.9, 25))), FOUND);
    assert_all(score(CYCLIST, labels, LIST(tall("Cyclist", 0, 0.5, 30), tall("Pedestrian", 0, 0.5, 24))), FOUND);
}

TEST(one_dont_care_region_excuses_a_detection_in_the_image_only)
{
    const vn_labels *results = LIST(at("Car", 0, 0.5), at("Car", 500, 0.9));
    assert_r11(score(CAR, LIST(at("Car", 0, 1), dont_care(529, 900)), results), FOUND, FOUND / 2, FOUND / 2);
    assert_all(score(CAR, LIST(at("Car", 0, 1), dont_care(530, 900)), results), FOUND / 2);
    assert_all(score(CAR, LIST(at("Car", 0, 1), dont_care(400, 550), dont_care(550, 900)), results), FOUND / 2);
}

TEST(orientation_is_judged_by_alpha_on_the_best_overlap)
{
    vn_label across = at("Car", 0, 0.5);
    across.kitti.alpha = M_PI_2;
    vn_kitti_score result = score(CAR, LIST(at("Car", 0, 1)), LIST(at("Car", 5, 0.5), across));
    assert_all(result, FOUND / 2);
    assert_near(result.ap[VN_MEASURE_AOS].r11[VN_MODERATE], FOUND / 4, 1e-6);
}

TEST(measures_without_their_fields_are_not_scored)
{
    vn_label flat = dont_care(0, 100);
    memcpy(flat.name, "Car", sizeof "Car");
    vn_kitti_score result = score(CAR, LIST(tall("Car", 0, 1, 200)), LIST(flat));
    for (size_t measure = 0; measure < VN_MEASURES; measure++)
        assert_int_equal(result.ap[measure].scored, measure == VN_MEASURE_IMAGE);

    result = score(CAR, LIST(at("Car", -1, 1)), LIST(at("Car", -1, 1)));
    assert_false(result.ap[VN_MEASURE_IMAGE].scored);
    assert_r11(result, 0, FOUND, FOUND);
}

/* ---- The metric as its rules state it: every frame matched afresh at every cut-off. */

enum {
    FRAMES = 30,
    ROWS = 12,
};

typedef struct {
    const char *name, *twin;
    double iou;
    size_t measure, level;
} plain_task;

typedef struct {
    double objects, true_positives, false_positives, similarity;
    double scores[FRAMES * ROWS];
    size_t score_count;
} plain_counts;

/* Rows here differ only along x and in their height in pixels, and `own` asks for the share of `a`. */
static double plain_overlap(const plain_task *task, const vn_kitti_row *a, const vn_kitti_row *b, bool own)
{
    bool image = task->measure == VN_MEASURE_IMAGE;
    double a_size = image ? 100 * (a->bottom - a->top) : 10;
    double b_size = image ? 100 * (b->bottom - b->top) : 10;
    double shared = image ? (fmin(a->right, b->right) - fmax(a->left, b->left)) * (fmin(a->bottom, b->bottom) - a->top)
                          : 10 - fabs(a->x - b->x);
    return fmax(shared, 0) / (own ? a_size : a_size + b_size - fmax(shared, 0));
}

static double plain_height(const plain_task *task)
{
    return task->level == VN_EASY ? 40 : 25;
}

static bool plain_small(const plain_task *task, const vn_label *row)
{
    return row->kitti.bottom - row->kitti.top < plain_height(task);
}

/* By score if `cut_off` is NAN. Returns ROWS for none. */
static size_t plain_choice(const plain_task *task, const vn_label *label, const vn_labels *results, const bool *taken,
                           double cut_off)
{
    size_t choice = ROWS;
    double best = -INFINITY;
    for (size_t j = 0; j < results->count; j++) {
        const vn_label *result = &results->items[j];
        bool small = plain_small(task, result);
        double overlap = plain_overlap(task, &result->kitti, &label->kitti, false);
        if (taken[j] || result->score < cut_off || overlap <= task->iou ||
            !(small || !strcmp(result->name, task->name)))
            continue;

        double merit = isnan(cut_off) ? result->score : overlap * !small;
        if (merit > best) {
            best = merit;
            choice = j;
        }
    }
    return choice;
}

static bool plain_excused(const plain_task *task, const vn_labels *labels, const vn_label *result)
{
    bool excused = false;
    for (size_t i = 0; i < labels->count; i++)
        excused |= labels->items[i].dont_care &&
                   plain_overlap(task, &result->kitti, &labels->items[i].kitti, true) > task->iou;
    return excused && task->measure == VN_MEASURE_IMAGE;
}

static void plain_match(const plain_task *task, const vn_labels *labels, const vn_labels *results, double cut_off,
                        plain_counts *counts)
{
    bool taken[ROWS + 1] = {false};
    for (const vn_label *label = labels->items; label < labels->items + labels->count; label++) {
        bool has_class = !strcmp(label->name, task->name);
        if (!has_class && strcmp(label->name, task->twin) != 0)
            continue;

        bool counted = has_class && label->kitti.occlusion <= (double)task->level &&
                       label->kitti.bottom - label->kitti.top > plain_height(task);
        size_t j = plain_choice(task, label, results, taken, cut_off);
        taken[j] = true;
        counts->objects += counted;
        if (counted && j < ROWS && !plain_small(task, &results->items[j])) {
            counts->true_positives++;
            counts->similarity += (1 + cos(label->kitti.alpha - results->items[j].kitti.alpha)) / 2;
            counts->scores[counts->score_count++] = results->items[j].score;
        }
    }

    for (size_t j = 0; j < results->count; j++) {
        const vn_label *result = &results->items[j];
        counts->false_positives += !taken[j] && result->score >= cut_off && !plain_small(task, result) &&
                                   !strcmp(result->name, task->name) && !plain_excused(task, labels, result);
    }
}

static plain_counts plain_pass(const plain_task *task, const vn_labels *labels, const vn_labels *results,
                               double cut_off)
{
    plain_counts counts = {0};
    for (size_t frame = 0; frame < FRAMES; frame++)
        plain_match(task, &labels[frame], &results[frame], cut_off, &counts);
    return counts;
}

static int falling(const void *a, const void *b)
{
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

static double plain_r40(const plain_task *task, const vn_labels *labels, const vn_labels *results, bool aos)
{
    plain_counts first = plain_pass(task, labels, results, NAN);
    qsort(first.scores, first.score_count, sizeof(double), falling);

    double curve[41] = {0};
    double target = 0;
    for (size_t i = 0, slot = 0; i < first.score_count; i++) {
        if (i + 1 < first.score_count &&
            (double)(i + 2) / first.objects - target < target - (double)(i + 1) / first.objects)
            continue;
        plain_counts at_cut = plain_pass(task, labels, results, first.scores[i]);
        curve[slot++] =
            (aos ? at_cut.similarity : at_cut.true_positives) / (at_cut.true_positives + at_cut.false_positives);
        target += 1.0 / 40;
    }

    double sum = 0;
    double best = 0;
    for (size_t slot = 40; slot > 0; slot--) {
        best = fmax(best, curve[slot]);
        sum += best;
    }
    return 100 * sum / 40;
}

/* Few places, heights and scores, so that labels compete and ties abound. */
static vn_labels crowd(vn_random *random, vn_label rows[ROWS], bool results)
{
    static const char *const names[] = {"Car", "Car", "Car", "Cyclist", "Cyclist", "Van", "DontCare"};
    static const double pixels[] = {24, 25, 30, 39, 40, 41, 45, 45};
    size_t count = vn_random_below(random, ROWS + 1);
    for (size_t i = 0; i < count; i++) {
        const char *name = names[vn_random_below(random, VN_COUNT(names) - results)];
        double start = 5 * (double)vn_random_below(random, 12);
        double merit = (double)vn_random_below(random, 20) - 5;
        rows[i] = tall(name, start, merit, pixels[vn_random_below(random, VN_COUNT(pixels))]);
        rows[i].dont_care = !strcmp(name, "DontCare");
        rows[i].kitti.occlusion = floor(vn_random_uniform(random, -3, 4));
        rows[i].kitti.alpha = vn_random_uniform(random, -3, 3);
    }
    return (vn_labels){.items = rows, .count = count};
}

TEST(crowded_frames_score_as_the_plain_rules_say)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        static vn_label rows[FRAMES][2][ROWS];
        vn_random random = vn_random_stream(seed, "crowds", 0);
        vn_labels labels[FRAMES];
        vn_labels results[FRAMES];
        for (size_t frame = 0; frame < FRAMES; frame++) {
            labels[frame] = crowd(&random, rows[frame][0], false);
            results[frame] = crowd(&random, rows[frame][1], true);
        }

        vn_scores scores = scores_of(labels, results, FRAMES);
        assert_true(scores.mean_ap > 1 && scores.mean_ap < 99);
        for (size_t i = 0; i < 2 * VN_MEASURES * VN_DIFFICULTIES; i++) {
            size_t measure = i / 2 % VN_MEASURES;
            bool aos = measure == VN_MEASURE_AOS;
            plain_task task = i % 2 ? (plain_task){"Car", "Van", .iou = 0.7} : (plain_task){"Cyclist", "", .iou = 0.5};
            task.measure = aos ? VN_MEASURE_IMAGE : measure;
            task.level = i / 2 / VN_MEASURES;
            assert_near(scores.classes[i % 2 ? CAR : CYCLIST].kitti.ap[measure].r40[task.level],
                        plain_r40(&task, labels, results, aos), 1e-5);
        }
    }
}

/* ---- Real results, and the official program's figures for them. */

enum {
    KITTI_FRAMES = 7481
};

/* Parses the members whose names start with `folder` into `frames`, by their number. */
static void read_zip(const char *path, const char *folder, vn_labels frames[KITTI_FRAMES])
{
    static char text[1 << 16];
    struct archive *zip = archive_read_new();
    archive_read_support_format_zip(zip);
    assert_int_equal(archive_read_open_filename(zip, path, sizeof text), ARCHIVE_OK);

    for (struct archive_entry *member; archive_read_next_header(zip, &member) == ARCHIVE_OK;) {
        const char *name = archive_entry_pathname(member);
        if (strncmp(name, folder, strlen(folder)) != 0)
            continue;

        vn_error error;
        size_t number = strtoul(name + strlen(folder), NULL, 10);
        la_ssize_t size = archive_read_data(zip, text, sizeof text);
        assert_true(number < KITTI_FRAMES && size >= 0 && (size_t)size < sizeof text);
        assert_ok(vn_labels_parse(name, &(vn_bytes){text, (size_t)size}, NULL, &frames[number], &error));
    }
    archive_read_free(zip);
}

static void assert_figures(const vn_kitti_ap *ap, const json_t *official)
{
    assert_int_equal(ap->scored, official != NULL);
    for (size_t level = 0; level < VN_DIFFICULTIES; level++) {
        assert_near(ap->r11[level], json_number_value(json_array_get(json_object_get(official, "R11"), level)), 1e-4);
        assert_near(ap->r40[level], json_number_value(json_array_get(json_object_get(official, "R40"), level)), 1e-4);

        double area = 0;
        for (size_t step = 1; step <= VN_RECALL_STEPS; step++)
            area += ap->curves[level].precision[step] / VN_RECALL_STEPS;
        assert_near(area, ap->r40[level], 1e-4);
    }
}

static void assert_official(const char *results_name, const char *figures_name)
{
    static const char *const measures[] = {"image", "aos", "bev", "3d"};
    static const size_t objects[][VN_DIFFICULTIES] = {{2906, 7874, 10960}, {1134, 1739, 2172}, {281, 544, 600}};
    static vn_labels labels[KITTI_FRAMES];
    static vn_labels results[KITTI_FRAMES];
    read_zip(shared_path("kitti/eval/val_labels.zip").text, "training/label_2/", labels);
    read_zip(shared_path(results_name).text, "", results);
    vn_scores scores = scores_of(labels, results, KITTI_FRAMES);

    json_t *official = json_load_file(shared_path(figures_name).text, 0, NULL);
    assert_non_null(official);
    assert_int_equal(scores.class_count, 3);
    for (size_t i = 0; i < VN_COUNT(objects); i++) {
        const json_t *figures = json_object_get(json_object_get(official, "ap"), scores.classes[i].name);
        assert_memory_equal(scores.classes[i].kitti.objects, objects[i], sizeof objects[i]);
        for (size_t measure = 0; measure < VN_MEASURES; measure++)
            assert_figures(&scores.classes[i].kitti.ap[measure], json_object_get(figures, measures[measure]));
    }

    json_decref(official);
    for (size_t i = 0; i < KITTI_FRAMES; i++) {
        vn_labels_free(&labels[i]);
        vn_labels_free(&results[i]);
    }
}

TEST(real_results_get_the_official_figures)
{
    assert_official("kitti/eval/pointpillars.zip", "kitti/eval/pointpillars.json");
    assert_official("kitti/eval/voxelnet_pytorch.zip", "kitti/eval/voxelnet_pytorch.json");
}

TEST(an_ignored_box_excuses_a_detection_in_every_measure)
{
    const vn_labels *results = LIST(at("Car", 0, 0.5), at("Car", 500, 0.9));
    assert_all(score(CAR, LIST(at("Car", 0, 1), at("ignore", 549, 1), at("ignore", 0, 1)), results), FOUND);
    assert_all(score(CAR, LIST(at("Car", 0, 1), at("ignore", 551, 1)), results), FOUND / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_perfect_detector_needs_more_than_forty_objects_for_100),
        cmocka_unit_test(an_overlap_must_exceed_the_class_threshold),
        cmocka_unit_test(a_box_hangs_from_its_bottom_face_and_turns_clockwise),
        cmocka_unit_test(difficulties_nest_and_their_limits_are_exact),
        cmocka_unit_test(a_detection_is_small_only_below_the_height),
        cmocka_unit_test(only_a_twin_class_is_neutral),
        cmocka_unit_test(labels_choose_in_file_order),
        cmocka_unit_test(a_small_detection_of_another_class_can_take_a_label),
        cmocka_unit_test(one_dont_care_region_excuses_a_detection_in_the_image_only),
        cmocka_unit_test(orientation_is_judged_by_alpha_on_the_best_overlap),
        cmocka_unit_test(measures_without_their_fields_are_not_scored),
        cmocka_unit_test(crowded_frames_score_as_the_plain_rules_say),
        cmocka_unit_test(real_results_get_the_official_figures),
        cmocka_unit_test(an_ignored_box_excuses_a_detection_in_every_measure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

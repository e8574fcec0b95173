/* The loader, and ground-truth sampling through it, on small data sets whose points say where they come from. */
#include <dirent.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/box.h"
#include "core/memory.h"
#include "core/random.h"
#include "datasets/loader.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"

enum {
    FRAMES = 10,
    GROUND_POINTS = 1500,
    OBJECTS = 4, /* in a frame */
    OBJECT_POINTS = 20,
    SPARSE_POINTS = 3, /* in a frame's last object */
    BAD_POINTS = 2,
    MAX_NOTICES = 4096,
};

/* Frames in OpenPCDet's layout. The ground's intensity is 0, and an object's is mark + frame, in hundredths. */
typedef struct {
    const char *folder;
    const char *names[OBJECTS]; /* up to the first NULL */
    const char *val;            /* the list, or NULL */
    int mark;
    float height, slope, brightness;
} recipe;

static const recipe street = {"street", {"car", "Van", "PEDESTRIAN", "Car"}, "8\n9\n", 10, 1.73F, 0.03F, 1};

static const vn_augmentation second = {
    .paste_up_to = {12, 8}, .paste_min_points = 5, .mirror = true, .turn = M_PI / 4, .scale = 0.05, .shuffle = true};
static const vn_augmentation sampling_only = {.paste_up_to = {12, 8}, .paste_min_points = 5};

static void write_frame(const recipe *kind, int frame)
{
    vn_random random = vn_random_stream((uint64_t)kind->mark, "frame", (uint64_t)frame);
    vn_point points[GROUND_POINTS + OBJECTS * OBJECT_POINTS + BAD_POINTS] = {{NAN, 0, 0, 0}, {9, 0, INFINITY, 0}};
    size_t count = BAD_POINTS;
    for (size_t i = 0; i < GROUND_POINTS; i++) {
        float x = (float)vn_random_uniform(&random, 2, 36);
        points[count++] = (vn_point){x, (float)vn_random_uniform(&random, -10, 10), kind->slope * x - kind->height, 0};
    }

    char labels[1024] = "";
    for (size_t i = 0; i < OBJECTS && kind->names[i]; i++) {
        float x = 8 + 7 * (float)i + (float)vn_random_uniform(&random, -1, 1);
        float y = (float)vn_random_uniform(&random, -8, 8);
        float z = kind->slope * x - kind->height + 0.95F; /* clear of the ground's points */
        snprintf(labels + strlen(labels), sizeof labels - strlen(labels), "%f %f %f 4 2 1.5 %f %s\n", x, y, z,
                 vn_random_uniform(&random, -3, 3), kind->names[i]);
        for (int p = 0; p < (i == OBJECTS - 1 ? SPARSE_POINTS : OBJECT_POINTS); p++)
            points[count++] =
                (vn_point){x + 0.6F * cosf((float)p), y + 0.6F * sinf((float)p), z - 0.7F + 0.07F * (float)p,
                           kind->brightness * (float)(kind->mark + frame) / 100};
    }

    char name[64];
    snprintf(name, sizeof name, "%s/points/%d.bin", kind->folder, frame);
    scratch_file(name, points, count * sizeof *points);
    snprintf(name, sizeof name, "%s/labels/%d.txt", kind->folder, frame);
    scratch_text(name, labels);
}

typedef struct {
    vn_path cache;
    vn_dataset *dataset;
    vn_split *split;
    vn_sample_set sets[2];
    vn_loader_options options;
    vn_loader *loader;
    vn_frame_source source;
    char notices[MAX_NOTICES];
} fixture;

static void open_data(const recipe *kind, fixture *data)
{
    vn_error error;
    for (int frame = 0; frame < FRAMES; frame++)
        write_frame(kind, frame);
    char name[64];
    snprintf(name, sizeof name, "%s/ImageSets/val.txt", kind->folder);
    if (kind->val)
        scratch_text(name, kind->val);

    *data = (fixture){.cache = scratch_path("%s-cache", kind->folder)};
    vn_path folder = scratch_path("%s", kind->folder);
    assert_ok(vn_dataset_open(&(const char *){folder.text}, 1, &(vn_dataset_options){.cache = data->cache.text},
                              &data->dataset, &error));
    assert_ok(vn_dataset_select(data->dataset,
                                &(vn_split_request){.usual = VN_SPLIT_TRAIN, .scans = true, .labels = true},
                                &data->split, &error));
    data->sets[0] = (vn_sample_set){data->split, data->dataset, VN_KITTI_SENSOR, .weight = 1, .gives_objects = true};
    data->options = (vn_loader_options){data->sets, 1, .classes = {{"Car", "Pedestrian"}, 2}};
}

/* With NULL, from the frames that it trains on. */
static void take_objects_from(fixture *data, const fixture *database)
{
    data->options.set_count = database ? 2 : 1;
    data->sets[0].gives_objects = !database;
    if (database)
        data->sets[1] = (vn_sample_set){database->split, database->dataset, VN_KITTI_SENSOR, .gives_objects = true};
}

static void close_data(fixture *data)
{
    vn_loader_free(data->loader);
    vn_split_close(data->split);
    vn_dataset_close(data->dataset);
}

static void hear(void *context, const char *message)
{
    char *notices = context;
    snprintf(notices + strlen(notices), MAX_NOTICES - strlen(notices), "%s\n", message);
}

/* Replaces the fixture's loader. */
static void load(fixture *data, const vn_augmentation *augmentation)
{
    vn_error error;
    vn_loader_free(data->loader);
    data->notices[0] = '\0';
    data->options.augmentation = *augmentation;
    assert_ok(vn_loader_create(&data->options, &(vn_reporter){.notice = hear, .context = data->notices}, &data->loader,
                               &error));
    data->source = vn_loader_source(data->loader);
}

static vn_frame drawn(const fixture *data, uint64_t draw)
{
    vn_error error;
    vn_frame frame;
    assert_ok(data->source.take(data->source.context, draw, &frame, &error));
    assert_true(frame.cloud.count <= data->source.max_points && frame.object_count <= data->source.max_objects);
    return frame;
}

static int number_of(const vn_frame *frame)
{
    return frame->name[0] - '0';
}

static uint64_t hash_of(vn_frame frame)
{
    uint64_t hash = vn_hash((uint64_t)number_of(&frame), frame.cloud.points, frame.cloud.count * sizeof(vn_point));
    for (size_t i = 0; i < frame.object_count; i++)
        hash = vn_hash(hash + frame.objects[i].class_index, &frame.objects[i].box, sizeof(vn_box));
    return hash;
}

/* One bit for each mark + frame, counted from `mark`, that shows in 100 draws. */
static unsigned sampled_frames(const fixture *data, int mark)
{
    unsigned frames = 0;
    for (uint64_t draw = 0; draw < 100; draw++) {
        vn_frame frame = drawn(data, draw);
        for (size_t i = 0; i < frame.cloud.count; i++) {
            long origin = lroundf(frame.cloud.points[i].intensity * 100) - mark;
            bool own = mark + origin == street.mark + number_of(&frame);
            frames |= origin >= 0 && origin < FRAMES && !own ? 1U << origin : 0;
        }
    }
    return frames;
}

TEST(each_epoch_is_a_new_permutation_of_the_split)
{
    fixture data;
    open_data(&street, &data);
    load(&data, &(vn_augmentation){0});
    assert_int_equal(data.source.frame_count, 8);
    assert_false(data.source.augmented);

    uint64_t last_order = 0;
    for (uint64_t epoch = 0; epoch < 20; epoch++) {
        unsigned seen = 0;
        uint64_t order = 0;
        for (uint64_t i = 0; i < 8; i++) {
            vn_frame frame = drawn(&data, epoch * 8 + i);
            seen |= 1U << number_of(&frame);
            order = order * 10 + (uint64_t)number_of(&frame);
            assert_int_equal(frame.object_count, 3);
            assert_int_equal(frame.objects[1].class_index, 1);
        }
        assert_int_equal(seen, 0xff);
        assert_int_not_equal(order, last_order);
        last_order = order;
    }
    close_data(&data);
}

TEST(a_draw_is_the_same_whatever_the_pool_the_threads_and_the_order_of_requests)
{
    fixture data;
    open_data(&street, &data);
    load(&data, &second);
    assert_true(data.source.augmented);
    uint64_t expected[40];
    for (uint64_t draw = 0; draw < VN_COUNT(expected); draw++)
        expected[draw] = hash_of(drawn(&data, draw));
    uint64_t last = hash_of(drawn(&data, UINT64_MAX));

    vn_random random = {1};
    for (data.options.slots = 1; data.options.slots <= 5; data.options.slots++) {
        data.options.threads = data.options.slots % 2 ? 1 : 100;
        load(&data, &second);
        uint64_t draw = 0;
        for (size_t request = 0; request < 80; request++) {
            draw = (draw + (vn_random_below(&random, 3) ? 1 : vn_random_below(&random, 40))) % VN_COUNT(expected);
            vn_frame frame = drawn(&data, draw);
            usleep(request % 8 ? 0 : 2000); /* lets the thread fill the pool around the lent frame */
            assert_int_equal(hash_of(frame), expected[draw]);
        }
        assert_int_equal(hash_of(drawn(&data, UINT64_MAX)), last);
    }

    data.options.seed++;
    load(&data, &second);
    assert_int_not_equal(hash_of(drawn(&data, 0)), expected[0]);
    close_data(&data);
}

static size_t count_object_points(const vn_frame *frame, const vn_box *box)
{
    vn_box_interior interior = vn_box_interior_of(box);
    size_t count = 0;
    for (size_t i = 0; i < frame->cloud.count; i++)
        count += frame->cloud.points[i].intensity > 0 && vn_box_contains(&interior, &frame->cloud.points[i]);
    return count;
}

TEST(augmented_frames_keep_objects_whole_and_apart_and_bad_points_as_they_are)
{
    fixture data;
    open_data(&street, &data);
    load(&data, &second);
    size_t sampled = 0;
    for (uint64_t draw = 0; draw < 100; draw++) {
        vn_frame frame = drawn(&data, draw);
        size_t by_class[2] = {0};
        for (size_t i = 0; i < frame.object_count; i++) {
            const vn_object *object = &frame.objects[i];
            assert_int_equal(count_object_points(&frame, &object->box), i == 2 ? SPARSE_POINTS : OBJECT_POINTS);
            for (size_t other = 0; other < i; other++)
                assert_near(vn_box_iou_bev(&object->box, &frame.objects[other].box), 0, 1e-4);
            assert_in_range(object->class_index, 0, 1);
            assert_true(++by_class[object->class_index] <= second.paste_up_to[object->class_index]);
        }
        sampled += frame.object_count - 3;

        size_t bad = 0;
        for (size_t i = 0; i < frame.cloud.count; i++)
            bad += !vn_point_is_finite(&frame.cloud.points[i]);
        assert_int_equal(bad, BAD_POINTS);
    }
    assert_true(sampled > 300);
    close_data(&data);
}

TEST(sampled_objects_stand_on_the_ground_which_they_hide_and_clear_of_unclassed_labels)
{
    fixture data;
    fixture database;
    open_data(&street, &data);
    open_data(&(recipe){"hill", {"Car", "Car", "Pedestrian"}, NULL, 50, 1.2F, -0.05F, 1}, &database);
    take_objects_from(&data, &database);
    load(&data, &sampling_only);

    size_t sampled = 0;
    for (uint64_t draw = 0; draw < 40; draw++) {
        vn_error error;
        vn_label labels[OBJECTS];
        vn_frame frame = drawn(&data, draw);
        assert_ok(vn_split_read_labels(data.split, (size_t)number_of(&frame), labels, &error));
        for (size_t i = 3; i < frame.object_count; i++, sampled++) {
            vn_box box = frame.objects[i].box;
            assert_near(box.z - box.height / 2, street.slope * box.x - street.height, 0.01);
            assert_near(vn_box_iou_bev(&box, &labels[1].box), 0, 0);
            assert_int_equal(count_object_points(&frame, &box), OBJECT_POINTS);

            box.height = 3;
            vn_box_interior column = vn_box_interior_of(&box);
            for (size_t p = 0; p < frame.cloud.count; p++)
                assert_false(frame.cloud.points[p].intensity == 0 && vn_box_contains(&column, &frame.cloud.points[p]));
        }
    }
    assert_true(sampled > 100);
    close_data(&data);
    close_data(&database);
}

TEST(no_object_is_sampled_from_a_frame_in_either_val_list)
{
    fixture data;
    fixture database;
    open_data(&street, &data);
    load(&data, &second);
    assert_int_equal(sampled_frames(&data, street.mark), 0xff);
    uint64_t own_fingerprint = data.source.fingerprint;

    open_data(&(recipe){"database", {"Car", "Car", "Pedestrian"}, "0\n3\n", 50, 1.73F, 0, 1}, &database);
    take_objects_from(&data, &database);
    load(&data, &second);
    assert_int_equal(sampled_frames(&data, 50), 0xff & ~0x9U);
    assert_int_equal(sampled_frames(&data, street.mark), 0);
    assert_int_not_equal(data.source.fingerprint, own_fingerprint);

    vn_error error;
    vn_split *every;
    assert_ok(vn_dataset_select(data.dataset, &(vn_split_request){.scans = true, .labels = true}, &every, &error));
    data.sets[0].split = every;
    take_objects_from(&data, NULL);
    load(&data, &second);
    assert_int_equal(data.source.frame_count, FRAMES);
    assert_int_equal(sampled_frames(&data, street.mark), 0xff);
    close_data(&data);
    close_data(&database);
    vn_split_close(every);
}

TEST(a_val_id_is_not_sampled_even_if_only_the_paste_data_has_that_frame)
{
    vn_error error;
    fixture data;
    fixture database;
    open_data(&(recipe){"subset", {"Car"}, "8\n9\n", 10, 1.73F, 0, 1}, &data);
    open_data(&(recipe){"whole", {"Car", "Car", "Pedestrian"}, NULL, 50, 1.73F, 0, 1}, &database);
    assert_int_equal(unlink(scratch_path("subset/points/9.bin").text), 0);
    assert_int_equal(unlink(scratch_path("subset/labels/9.txt").text), 0);

    vn_path folder = scratch_path("subset");
    vn_dataset_close(data.dataset);
    assert_ok(vn_dataset_open(&(const char *){folder.text}, 1, &(vn_dataset_options){.cache = data.cache.text},
                              &data.dataset, &error));
    data.sets[0].data = data.dataset;
    take_objects_from(&data, &database);
    load(&data, &second);
    assert_int_equal(sampled_frames(&data, 50), 0xff);
    close_data(&data);
    close_data(&database);
}

TEST(frames_and_sampled_objects_arrive_in_the_models_frame)
{
    fixture data;
    open_data(&(recipe){"robot", {"Car", "Pedestrian"}, NULL, 10, 0.4F, 0, 255}, &data);
    load(&data, &sampling_only);
    assert_contains(data.notices, "--sensor-height 0.40");

    data.sets[0].sensor = (vn_sensor){.intensity_scale = 255, .height = 0.4, .rotation = {0, 0, 180}};
    load(&data, &sampling_only);
    assert_string_equal(data.notices, "");
    vn_frame frame = drawn(&data, 0);
    assert_true(frame.object_count > 2);
    for (size_t i = 0; i < frame.object_count; i++) {
        const vn_box *box = &frame.objects[i].box;
        assert_true(box->x < 0);
        assert_near(box->z - box->height / 2, (i < 2 ? 0.2 : 0) - VN_MODEL_HEIGHT, 0.01);
        assert_int_equal(count_object_points(&frame, box), OBJECT_POINTS);
    }
    assert_int_equal(sampled_frames(&data, 10), 0x3ff);
    close_data(&data);
}

TEST(labels_that_match_no_class_are_listed_and_refused_if_none_matches)
{
    vn_error error;
    fixture data;
    open_data(&street, &data);
    load(&data, &second);
    assert_string_equal(data.notices, "labels that match no class train as background: Van (8)\n");

    vn_loader *loader;
    data.options.classes = (vn_class_list){{"Cone", "Barrel"}, 2};
    assert_fails(vn_loader_create(&data.options, NULL, &loader, &error), VN_BAD_INPUT,
                 "classes are Cone, Barrel; the labels are car (16), PEDESTRIAN (8), Van (8)");
    assert_null(loader);
    close_data(&data);
}

TEST(a_split_without_objects_trains_as_background)
{
    fixture data;
    open_data(&(recipe){"empty", {NULL}, NULL, 10, 1.73F, 0, 1}, &data);
    take_objects_from(&data, &data);
    load(&data, &second);
    assert_contains(data.notices, "no labelled objects");
    assert_contains(data.notices, "nothing will be pasted");
    assert_int_equal(drawn(&data, 3).object_count, 0);
    close_data(&data);
}

TEST(nothing_is_allocated_after_creation_and_each_slot_is_accounted_for)
{
    fixture data;
    open_data(&street, &data);
    data.options.slots = 3;
    load(&data, &second);
    size_t allocations = fault_calls(FAULT_ALLOCATION);
    for (uint64_t draw = 0; draw < 200; draw += 1 + draw % 7)
        drawn(&data, draw);
    assert_int_equal(fault_calls(FAULT_ALLOCATION), allocations);

    size_t three = data.source.bytes;
    data.options.slots = 4;
    load(&data, &second);
    size_t contents = data.source.max_points * sizeof(vn_point) + data.source.max_objects * sizeof(vn_object);
    assert_in_range(data.source.bytes - three, contents, contents + 2048);
    close_data(&data);
}

TEST(a_failed_read_on_the_thread_reaches_the_taker)
{
    vn_error error;
    fixture data;
    open_data(&(recipe){"cut", {"Car"}, NULL, 10, 1.73F, 0, 1}, &data);
    load(&data, &second);

    DIR *listing = opendir(data.cache.text);
    for (struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_type == DT_REG)
            assert_int_equal(truncate(scratch_path("cut-cache/%s", entry->d_name).text, 0), 0);
    if (listing)
        closedir(listing);

    vn_frame frame;
    assert_int_not_equal(data.source.take(data.source.context, 100, &frame, &error), VN_OK);
    assert_contains(error.message, "cut-cache");
    close_data(&data);
}

TEST(signals_are_left_to_the_programs_own_threads)
{
    fixture data;
    open_data(&street, &data);
    load(&data, &second);

    sigset_t one;
    sigset_t before;
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &one, &before);
    assert_false(sigismember(&before, SIGUSR1));

    kill(getpid(), SIGUSR1); /* fatal, if the loader's thread takes it */
    drawn(&data, 100);
    assert_int_equal(sigtimedwait(&one, NULL, &(struct timespec){0}), SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close_data(&data);
}

static vn_status create_and_take(void *context, vn_error *error)
{
    vn_loader *loader;
    VN_TRY(vn_loader_create(context, NULL, &loader, error));
    vn_frame frame;
    vn_frame_source source = vn_loader_source(loader);
    vn_status status = source.take(source.context, 0, &frame, error);
    vn_loader_free(loader);
    return status;
}

TEST(any_allocation_may_fail)
{
    fixture data;
    open_data(&street, &data);
    data.options.augmentation = second;
    take_objects_from(&data, &data);
    assert_true(fail_each(FAULT_ALLOCATION, create_and_take, NULL, &data.options) > 15);
    close_data(&data);
}

static size_t count_ground_points(const vn_frame *frame)
{
    size_t count = 0;
    for (size_t i = 0; i < frame->cloud.count; i++)
        count += frame->cloud.points[i].intensity == 0;
    return count;
}

TEST(objects_sampled_anywhere_keep_their_distance_stand_on_the_ground_and_shade_only_the_background)
{
    fixture data;
    fixture database;
    open_data(&street, &data);
    open_data(&(recipe){"hill", {"Car"}, "1\n2\n3\n4\n5\n6\n7\n8\n9\n", 50, 1.2F, -0.05F, 1}, &database);
    take_objects_from(&data, &database);
    vn_error error;
    vn_label origin;
    assert_ok(vn_split_read_labels(database.split, 0, &origin, &error));
    load(&data, &(vn_augmentation){.paste_up_to = {5}, .paste_min_points = 5, .paste_anywhere = true});

    size_t sides[2] = {0};
    size_t shaded = 0;
    for (uint64_t draw = 0; draw < 40; draw++) {
        vn_frame frame = drawn(&data, draw);
        shaded += count_ground_points(&frame) < GROUND_POINTS * 7 / 8;
        for (size_t i = 0; i < frame.object_count; i++) {
            vn_box box = frame.objects[i].box;
            assert_int_equal(count_object_points(&frame, &box), i == 2 ? SPARSE_POINTS : OBJECT_POINTS);
            for (size_t other = 0; other < i; other++)
                assert_near(vn_box_iou_bev(&box, &frame.objects[other].box), 0, 1e-4);
            if (i < 3)
                continue;

            sides[box.y > 0]++;
            assert_true(box.x > 0);
            assert_near(hypotf(box.x, box.y), hypotf(origin.box.x, origin.box.y), 1e-4);
            assert_near(cosf(box.yaw - atan2f(box.y, box.x) - origin.box.yaw + atan2f(origin.box.y, origin.box.x)), 1,
                        1e-5);
            assert_near(box.z - box.height / 2, street.slope * box.x - street.height, 0.07);
        }
    }
    assert_true(sides[0] > 20 && sides[1] > 20);
    assert_in_range(shaded, 10, 39);
    close_data(&data);
    close_data(&database);
}

static int mark_of(const vn_frame *frame)
{
    return (int)lroundf(100 * frame->cloud.points[BAD_POINTS + GROUND_POINTS].intensity);
}

TEST(a_sets_frames_come_as_often_as_its_weight_says)
{
    recipe yard = street;
    yard.folder = "weighed";
    yard.mark = 30;
    fixture data;
    fixture other;
    open_data(&street, &data);
    open_data(&yard, &other);
    data.sets[0].weight = 2;
    data.sets[1] = other.sets[0];
    data.sets[1].weight = 0.25;
    data.options.set_count = 2;
    load(&data, &(vn_augmentation){.mirror = false});
    assert_int_equal(data.source.frame_count, 2 * 8 + 2);

    size_t seen[40] = {0};
    for (uint64_t draw = 0; draw < 4 * data.source.frame_count; draw++) {
        const vn_frame frame = drawn(&data, draw);
        seen[mark_of(&frame)]++;
    }
    for (int frame = 0; frame < 8; frame++)
        assert_true(seen[street.mark + frame] == 8 && seen[yard.mark + frame] == 1);
    close_data(&data);
    close_data(&other);
}

TEST(the_labelled_sector_moves_with_the_objects_and_faint_ones_are_ignored)
{
    fixture data;
    open_data(&street, &data);
    data.sets[0].sensor.rotation[2] = 70;
    data.sets[0].sector[1] = 90;
    load(&data, &(vn_augmentation){.mirror = false});
    bool to_the_left[8][OBJECTS] = {{false}};
    for (uint64_t draw = 0; draw < 8; draw++) {
        const vn_frame frame = drawn(&data, draw);
        for (size_t i = 0; i < frame.object_count; i++)
            to_the_left[number_of(&frame)][i] =
                atan2f(frame.objects[i].box.y, frame.objects[i].box.x) > 70 * M_PI / 180;
    }

    load(&data, &(vn_augmentation){.mirror = true, .turn = M_PI, .tilt = 0.05, .min_points = SPARSE_POINTS + 1});
    for (uint64_t draw = 0; draw < 32; draw++) {
        const vn_frame frame = drawn(&data, draw);
        assert_int_equal(frame.object_count, 3);
        for (size_t i = 0; i < frame.object_count; i++) {
            const vn_box *box = &frame.objects[i].box;
            assert_int_equal(vn_sector_holds(&frame.labelled, box->x, box->y), to_the_left[number_of(&frame)][i]);
            assert_int_equal(frame.objects[i].class_index == VN_IGNORED_CLASS, i == 2);
        }
    }
    close_data(&data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_epoch_is_a_new_permutation_of_the_split),
        cmocka_unit_test(a_draw_is_the_same_whatever_the_pool_the_threads_and_the_order_of_requests),
        cmocka_unit_test(augmented_frames_keep_objects_whole_and_apart_and_bad_points_as_they_are),
        cmocka_unit_test(sampled_objects_stand_on_the_ground_which_they_hide_and_clear_of_unclassed_labels),
        cmocka_unit_test(no_object_is_sampled_from_a_frame_in_either_val_list),
        cmocka_unit_test(a_val_id_is_not_sampled_even_if_only_the_paste_data_has_that_frame),
        cmocka_unit_test(frames_and_sampled_objects_arrive_in_the_models_frame),
        cmocka_unit_test(labels_that_match_no_class_are_listed_and_refused_if_none_matches),
        cmocka_unit_test(a_split_without_objects_trains_as_background),
        cmocka_unit_test(nothing_is_allocated_after_creation_and_each_slot_is_accounted_for),
        cmocka_unit_test(a_failed_read_on_the_thread_reaches_the_taker),
        cmocka_unit_test(signals_are_left_to_the_programs_own_threads),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(
            objects_sampled_anywhere_keep_their_distance_stand_on_the_ground_and_shade_only_the_background),
        cmocka_unit_test(a_sets_frames_come_as_often_as_its_weight_says),
        cmocka_unit_test(the_labelled_sector_moves_with_the_objects_and_faint_ones_are_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

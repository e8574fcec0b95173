/* The tracker, on single objects and on simulated drives. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/random.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"
#include "voxelnet/tracker.h"

enum {
    ROOM = 512
};

static const double AT_ORIGIN[12] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0};

typedef struct {
    vn_tracker *tracker;
    vn_track tracks[ROOM];
    vn_tracks followed;
} rig;

static void start(rig *r, const vn_tracker_options *options)
{
    vn_error error;
    assert_ok(vn_tracker_create(options, &r->tracker, &error));
    r->followed = (vn_tracks){.tracks = r->tracks, .capacity = ROOM};
}

/* Returns the number of tracks. */
static size_t step(rig *r, const vn_detection *boxes, size_t count, double time, const double *pose)
{
    vn_error error;
    size_t allocations = fault_calls(FAULT_ALLOCATION);
    assert_ok(vn_tracker_step(r->tracker, &(vn_tracker_scan){boxes, count, time, .pose = pose}, &r->followed, &error));
    assert_int_equal(fault_calls(FAULT_ALLOCATION), allocations);
    return r->followed.count;
}

static vn_detection car(double x, double y, double yaw)
{
    return (vn_detection){{(float)x, (float)y, -1, 4.2F, 1.8F, 1.5F, (float)yaw}, 0.8F, 0};
}

static void see(rig *r, vn_detection box, double time)
{
    step(r, &box, 1, time, AT_ORIGIN);
}

/* Simulated drives: along a road that may bend, between rows of parked cars and in traffic that goes both ways. */

typedef struct {
    double rate, speed, curvature; /* Hz, m/s, 1/m */
    double mounting;               /* the sensor's yaw on its vehicle */
    bool poses;
    double origin; /* added to the poses' positions and to the times */
} drive;

typedef struct {
    double along, across, speed; /* on the road */
    float scale;
    uint64_t id; /* in the last scan, or 0 */
    size_t sightings;
} vehicle;

typedef struct {
    double x, y, yaw;
} place;

typedef struct {
    double pairs, id_changes, flips;
    double velocities, wrong_velocities; /* by over 1 m/s, from the fourth sighting on */
} tally;

static place on_road(const drive *d, const vehicle *v, double time)
{
    double turn = (v->along + v->speed * time) * d->curvature;
    double radius = 1 / d->curvature - v->across;
    return (place){radius * sin(turn), 1 / d->curvature - radius * cos(turn), turn + (v->speed < 0 ? M_PI : 0)};
}

static place sensor_at(const drive *d, double time)
{
    place sensor = on_road(d, &(vehicle){.speed = d->speed}, time);
    sensor.yaw += d->mounting;
    return sensor;
}

static place seen_from(place sensor, place p)
{
    double x = p.x - sensor.x;
    double y = p.y - sensor.y;
    return (place){x * cos(sensor.yaw) + y * sin(sensor.yaw), y * cos(sensor.yaw) - x * sin(sensor.yaw),
                   p.yaw - sensor.yaw};
}

static void fill_road(const drive *d, vn_random *random, vehicle *vehicles, size_t count)
{
    const struct {
        double across, speed, least_gap, most_gap;
    } lanes[] = {{-4, 0, 5.5, 14}, {11, 0, 5.5, 25}, {3.5, d->speed + 3, 15, 50}, {7, fmin(d->speed - 30, -1), 20, 70}};

    for (size_t i = 0; i < count; i++) {
        size_t lane = i % VN_COUNT(lanes);
        double behind = i == lane ? -80 : vehicles[i - VN_COUNT(lanes)].along;
        vehicles[i] =
            (vehicle){.along = behind + vn_random_uniform(random, lanes[lane].least_gap, lanes[lane].most_gap),
                      .across = lanes[lane].across + 0.2 * vn_random_normal(random),
                      .speed = lanes[lane].speed,
                      .scale = (float)vn_random_uniform(random, 0.85, 1.15)};
        if (fabs(vehicles[i].along * d->curvature) > M_PI)
            vehicles[i].across = -1000; /* rather than come round again */
    }
}

static vn_detection detect(vn_random *random, place p, float scale)
{
    double flip = vn_random_below(random, 25) == 0 ? M_PI : 0;
    vn_detection box = car(p.x + 0.1 * vn_random_normal(random), p.y + 0.1 * vn_random_normal(random),
                           p.yaw + flip + 0.03 * vn_random_normal(random));
    box.box.length *= scale + 0.04F * (float)vn_random_normal(random);
    box.score = (float)vn_random_uniform(random, 0.4, 0.9);
    return box;
}

static double velocity_error(const drive *d, const vehicle *v, double time, const vn_track *track)
{
    const double instant = 1e-4;
    place now = seen_from(sensor_at(d, time), on_road(d, v, time));
    place next = seen_from(sensor_at(d, d->poses ? time : time + instant), on_road(d, v, time + instant));
    return hypot((next.x - now.x) / instant - track->velocity[0], (next.y - now.y) / instant - track->velocity[1]);
}

/* Ten seconds at uneven times. A twentieth of the boxes are missing, and each scan has a false one. */
static void take_drive(const drive *d, uint64_t seed, tally *sum)
{
    enum {
        VEHICLES = 160
    };
    vn_random random = vn_random_stream(seed, "drive", 0);
    vehicle vehicles[VEHICLES];
    float yaws[VEHICLES] = {0};
    fill_road(d, &random, vehicles, VEHICLES);

    rig r;
    start(&r, NULL);
    for (int scan = 0; scan < 10 * d->rate; scan++) {
        double time = (scan + vn_random_uniform(&random, -0.2, 0.2)) / d->rate;
        place sensor = sensor_at(d, time);
        vn_detection boxes[VEHICLES + 1];
        size_t sources[VEHICLES];
        size_t count = 0;
        for (size_t i = 0; i < VEHICLES; i++) {
            place p = seen_from(sensor, on_road(d, &vehicles[i], time));
            if (hypot(p.x, p.y) < 60 && vn_random_below(&random, 20) > 0) {
                sources[count] = i;
                boxes[count++] = detect(&random, p, vehicles[i].scale);
            }
        }
        place ghost = {vn_random_uniform(&random, -50, 50), vn_random_uniform(&random, -50, 50), scan};
        boxes[count] = detect(&random, ghost, 1);

        double c = cos(sensor.yaw);
        double s = sin(sensor.yaw);
        const double pose[12] = {c, -s, 0, sensor.x + d->origin, s, c, 0, sensor.y - d->origin, 0, 0, 1, 2};
        assert_true(step(&r, boxes, count + 1, time + d->origin, d->poses ? pose : NULL) > count);

        for (const vn_track *track = r.tracks; track <= r.tracks + count; track++) {
            assert_in_range(track->box_index, 0, count);
            if ((size_t)track->box_index == count)
                continue;

            size_t i = sources[track->box_index];
            vehicle *v = &vehicles[i];
            if (v->id && hypotf(track->detection.box.x, track->detection.box.y) < 40) {
                sum->pairs++;
                sum->id_changes += track->id != v->id;
                sum->flips += cosf(track->detection.box.yaw - yaws[i]) < 0;
                sum->velocities += v->sightings >= 3;
                sum->wrong_velocities += v->sightings >= 3 && velocity_error(d, v, time, track) > 1;
            }
            v->id = track->id;
            v->sightings++;
            yaws[i] = track->detection.box.yaw;
        }
    }
    vn_tracker_free(r.tracker);
}

static void check_drives(double rate, bool poses, double most_id_changes)
{
    tally sum = {0};
    for (uint64_t seed = 0; seed < 24; seed++) {
        const double speed = 10 * (double)(seed % 4);
        const drive d = {.rate = rate,
                         .speed = speed,
                         .curvature = seed % 3 ? 1e-6 : 3 / (200 + speed * speed),
                         .mounting = (double)seed,
                         .poses = poses,
                         .origin = seed < 12 ? 0 : 1.7e9};
        take_drive(&d, seed, &sum);
    }

    print_message("%2g Hz: of %.0f pairs, %.2f%% change id and %.2f%% flip; %.1f%% of velocities are wrong\n", rate,
                  sum.pairs, 100 * sum.id_changes / sum.pairs, 100 * sum.flips / sum.pairs,
                  100 * sum.wrong_velocities / sum.velocities);
    assert_true(sum.id_changes < most_id_changes * sum.pairs);
    assert_true(sum.flips < 0.01 * sum.pairs);
    assert_true(sum.wrong_velocities < 0.1 * sum.velocities);
}

TEST(with_poses_ids_headings_and_ground_velocities_hold_at_any_rate)
{
    check_drives(20, true, 0.01);
    check_drives(5, true, 0.01);
    check_drives(2, true, 0.01);
}

TEST(without_poses_ids_headings_and_relative_velocities_hold_at_any_rate)
{
    check_drives(20, false, 0.01);
    check_drives(5, false, 0.01);
    check_drives(2, false, 0.01);
}

TEST(a_lone_car_is_followed_at_30_metres_a_second_from_its_second_box)
{
    for (int i = 0; i < 32; i++) {
        const double seconds = i % 2 ? 0.5 : 0.2;
        const double *pose = i % 4 < 2 ? AT_ORIGIN : NULL;
        const double course = i;
        rig r;
        start(&r, NULL);
        for (int scan = 0; scan < 8; scan++) {
            double along = 30 * seconds * (scan - 4);
            vn_detection box = car(5 + along * cos(course), along * sin(course), pose ? course : 0);
            assert_int_equal(step(&r, &box, 1, scan * seconds, pose), 1);
            assert_int_equal(r.tracks[0].id, 1);
        }
        assert_near(r.tracks[0].velocity[0], 30 * cos(course), 0.5);
        assert_near(r.tracks[0].velocity[1], 30 * sin(course), 0.5);
        vn_tracker_free(r.tracker);
    }
}

TEST(without_poses_a_speed_that_proves_wrong_is_found_afresh)
{
    vn_random random = vn_random_stream(0, "parked", 0);
    vn_detection parked[12];
    for (size_t i = 0; i < VN_COUNT(parked); i++)
        parked[i] = car(7 * (double)i + vn_random_uniform(&random, 0, 2), i % 3 ? -4 : 6, 0);

    rig r;
    start(&r, NULL);
    for (int scan = 0; scan < 10; scan++) {
        for (size_t i = 0; i < VN_COUNT(parked); i++)
            parked[i].box.x -= scan < 5 ? 0 : 10;
        assert_int_equal(step(&r, parked, VN_COUNT(parked), 0.5 * scan, NULL), VN_COUNT(parked));
        for (size_t i = 0; i < VN_COUNT(parked); i++) {
            assert_int_equal(r.tracks[i].id, i + 1);
            assert_near(r.tracks[i].velocity[0], scan < 5 ? 0 : -20, 0.5);
        }
    }
    vn_tracker_free(r.tracker);
}

TEST(a_parked_car_stays_put_while_the_sensor_pitches_and_rolls)
{
    rig r;
    start(&r, NULL);
    for (int scan = 0; scan < 20; scan++) {
        const double c = cos(0.05 * sin(scan));
        const double s = sin(0.05 * sin(scan));
        const double pose[12] = {c, s * s, s * c, scan, 0, c, -s, 0, -s, c * s, c * c, 1};
        vn_detection box = car(0, 0, 0);
        box.box.x = (float)(pose[0] * (40 - scan) + pose[4] * 10 - pose[8]);
        box.box.y = (float)(pose[1] * (40 - scan) + pose[5] * 10 - pose[9]);
        box.box.z = (float)(pose[2] * (40 - scan) + pose[6] * 10 - pose[10]);

        assert_int_equal(step(&r, &box, scan < 15, 0.1 * scan, pose), 1);
        assert_near(r.tracks[0].detection.box.x, box.box.x, 0.01);
        assert_near(r.tracks[0].detection.box.y, box.box.y, 0.01);
        assert_near(r.tracks[0].detection.box.z, box.box.z, 0.01);
        assert_near(hypotf(r.tracks[0].velocity[0], r.tracks[0].velocity[1]), 0, 0.01);
    }
    vn_tracker_free(r.tracker);
}

TEST(a_car_that_pulls_away_and_brakes_keeps_its_id_and_its_speed_is_followed)
{
    rig r;
    start(&r, NULL);
    double x = 0;
    for (int scan = 0; scan < 200; scan++) {
        double speed = fmax(10 - 0.2 * abs(scan - 100), 0);
        x += speed / 10;
        see(&r, car(x, 3, 0), 0.1 * scan);
        assert_int_equal(r.tracks[0].id, 1);
        assert_near(r.tracks[0].velocity[0], speed, 2);
    }
    vn_tracker_free(r.tracker);
}

TEST(a_hidden_object_coasts_and_keeps_its_id_until_max_unseen)
{
    for (int hidden = 1; hidden < 14; hidden++) {
        rig r;
        start(&r, &(vn_tracker_options){.max_unseen = 1.05});
        for (int scan = 0; scan < 10; scan++)
            see(&r, car(scan, 5, 0), 0.1 * scan);

        for (int scan = 10; scan < 10 + hidden; scan++) {
            assert_int_equal(step(&r, NULL, 0, 0.1 * scan, AT_ORIGIN), scan < 20);
            if (r.followed.count) {
                assert_int_equal(r.tracks[0].box_index, -1);
                assert_near(r.tracks[0].unseen, 0.1 * (scan - 9), 1e-6);
                assert_near(r.tracks[0].detection.box.x, scan, 0.6);
            }
        }
        see(&r, car(10 + hidden, 5, 0), 0.1 * (10 + hidden));
        assert_int_equal(r.tracks[0].id, hidden < 10 ? 1 : 2);
        assert_true(r.tracks[0].box_index == 0 && r.tracks[0].unseen == 0);
        vn_tracker_free(r.tracker);
    }
}

TEST(heading_size_and_class_are_steady_while_the_boxes_are_not)
{
    rig r;
    start(&r, NULL);
    for (int scan = 0; scan < 60; scan++) {
        vn_detection box = car(10, 0, scan % 5 < 3 ? 3.14 : 0);
        box.box.length += scan % 2 ? 0.5F : -0.5F;
        box.class_index = scan % 4 == 3 ? 1000 : 7;
        see(&r, box, 0.1 * scan);

        assert_int_equal(r.followed.count, 1);
        assert_int_equal(r.tracks[0].detection.class_index, 7);
        assert_near(cosf(r.tracks[0].detection.box.yaw), -1, 1e-3);
        assert_near(r.tracks[0].detection.box.length, 4.2, scan ? 0.2 : 0.6);
    }
    vn_tracker_free(r.tracker);
}

TEST(a_first_box_of_the_wrong_heading_and_class_is_outvoted)
{
    rig r;
    start(&r, NULL);
    vn_detection first = car(10, 0, M_PI);
    first.class_index = 1;
    see(&r, first, 0);
    for (int scan = 1; scan < 10; scan++)
        see(&r, car(10, 0, 0), 0.1 * scan);

    assert_int_equal(r.tracks[0].id, 1);
    assert_int_equal(r.tracks[0].detection.class_index, 0);
    assert_near(r.tracks[0].detection.box.yaw, 0, 1e-3);
    vn_tracker_free(r.tracker);
}

static void watch_parked_car(rig *r, double yaw)
{
    start(r, NULL);
    for (int scan = 0; scan < 20; scan++)
        see(r, car(0, 0, yaw), 0.1 * scan);
}

TEST(a_crosswise_box_on_any_corner_of_a_car_keeps_its_id_and_hardly_moves_it)
{
    for (int i = 0; i < 16; i++) {
        const double yaw = i;
        const double corner = yaw + M_PI / 4 + i * M_PI / 2;
        rig r;
        watch_parked_car(&r, yaw);
        see(&r, car(1.7 * cos(corner), 1.7 * sin(corner), yaw + M_PI / 2), 2);

        assert_int_equal(r.followed.count, 1);
        assert_true(r.tracks[0].id == 1 && r.tracks[0].box_index == 0);
        assert_near(hypotf(r.tracks[0].detection.box.x, r.tracks[0].detection.box.y), 0, 0.1);
        assert_near(hypotf(r.tracks[0].velocity[0], r.tracks[0].velocity[1]), 0, 0.1);
        assert_near(sin(r.tracks[0].detection.box.yaw - yaw), 0, 0.1);
        vn_tracker_free(r.tracker);
    }
}

TEST(a_crosswise_box_beside_a_hidden_car_is_another_object)
{
    rig r;
    watch_parked_car(&r, 0);
    see(&r, car(0, 3.2, M_PI / 2), 2);
    assert_true(r.tracks[0].id == 2 && r.tracks[1].id == 1 && r.tracks[1].box_index == -1);
    vn_tracker_free(r.tracker);
}

TEST(weak_boxes_continue_an_object_but_do_not_make_one)
{
    rig r;
    start(&r, &(vn_tracker_options){.min_score = 0.6, .far_score = 0.2});
    for (int scan = 0; scan < 12; scan++) {
        vn_detection boxes[] = {car(0, 5, 0), car(0, -5, 0), car(50, 0, 0)};
        boxes[0].score = scan < 8 ? 0.95F : 0.5F;
        boxes[1].score = boxes[2].score = 0.45F;
        assert_int_equal(step(&r, boxes, 3, 0.1 * scan, AT_ORIGIN), scan ? 2 : 1);
        assert_true(r.tracks[0].box_index == 0 && r.tracks[0].id == 1);
    }
    assert_true(r.tracks[1].box_index == 2 && r.tracks[1].id == 2);
    vn_tracker_free(r.tracker);
}

TEST(a_full_tracker_takes_the_best_boxes_and_gives_up_hidden_objects_first)
{
    rig r;
    start(&r, &(vn_tracker_options){.max_tracks = 3});
    vn_detection boxes[] = {car(0, 0, 0), car(0, 30, 0), car(0, 60, 0), car(0, 90, 0), car(0, 120, 0)};
    const float scores[] = {0.3F, 0.7F, 0.9F, 0.2F, 0.8F};
    for (size_t i = 0; i < 5; i++)
        boxes[i].score = scores[i];

    for (int scan = 0; scan < 5; scan++)
        assert_int_equal(step(&r, boxes, 5, 0.1 * scan, AT_ORIGIN), 3);
    assert_int_equal(r.followed.dropped, 2);
    assert_true(r.tracks[0].box_index == 2 && r.tracks[1].box_index == 4 && r.tracks[2].box_index == 1);

    assert_int_equal(step(&r, boxes, 3, 0.5, AT_ORIGIN), 3);
    assert_true(r.tracks[0].id == 1 && r.tracks[1].id == 3 && r.tracks[2].id == 4);

    r.followed.capacity = 1;
    assert_int_equal(step(&r, boxes, 3, 0.6, AT_ORIGIN), 1);
    assert_true(r.tracks[0].id == 1 && r.followed.dropped == 2);
    vn_tracker_free(r.tracker);
}

TEST(a_refused_scan_is_explained_and_changes_nothing)
{
    const vn_detection good = car(1, 0, 0);
    const vn_detection bad[] = {car(NAN, 0, 0), car(0, 0, INFINITY), car(5e5, 0, 0), {.box.width = -1}, {.score = 3}};
    const double by_columns[12] = {1, 0, 0, 0, 1, 0, 0, 0, 1, 5, 6, 7};
    const double mirror[12] = {1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1, 0};
    const double nowhere[12] = {1, 0, 0, NAN, 0, 1, 0, 0, 0, 0, 1, 0};
    const struct {
        vn_tracker_scan scan;
        const char *words;
    } cases[] = {
        {{&good, 1, 5, .pose = AT_ORIGIN}, "is not after the last"},
        {{&good, 1, 4, .pose = AT_ORIGIN}, "reset"},
        {{&good, 1, NAN, .pose = AT_ORIGIN}, "time is not finite"},
        {{&good, 1, 6, .pose = NULL}, "no pose"},
        {{&good, 1, 6, .pose = by_columns}, "not a rotation"},
        {{&good, 1, 6, .pose = mirror}, "not a rotation"},
        {{&good, 1, 6, .pose = nowhere}, "must be finite"},
        {{&good, 4097, 6, .pose = AT_ORIGIN}, "the limit is 4096"},
        {{NULL, 1, 6, .pose = AT_ORIGIN}, "NULL"},
        {{&good, 1, 6, AT_ORIGIN, {1}}, "scan"},
        {{&bad[0], 1, 6, .pose = AT_ORIGIN}, "box 0 has a value that is not finite"},
        {{&bad[1], 1, 6, .pose = AT_ORIGIN}, "not finite"},
        {{&bad[2], 1, 6, .pose = AT_ORIGIN}, "sensor's frame"},
        {{&bad[3], 1, 6, .pose = AT_ORIGIN}, "negative size"},
        {{&bad[4], 1, 6, .pose = AT_ORIGIN}, "sigmoid"},
    };

    vn_error error;
    rig rigs[2];
    for (size_t i = 0; i < 2; i++) {
        start(&rigs[i], NULL);
        see(&rigs[i], car(0, 0, 0), 5);
    }
    for (size_t i = 0; i < VN_COUNT(cases); i++)
        assert_fails(vn_tracker_step(rigs[0].tracker, &cases[i].scan, &rigs[0].followed, &error), VN_BAD_INPUT,
                     cases[i].words);
    for (size_t i = 0; i < 2; i++) {
        see(&rigs[i], good, 5.1);
        vn_tracker_free(rigs[i].tracker);
    }
    assert_memory_equal(rigs[0].tracks, rigs[1].tracks, sizeof(vn_track));
}

TEST(a_reset_starts_another_sequence_with_new_ids)
{
    rig r;
    start(&r, NULL);
    const vn_detection box = car(10, 0, 0);
    see(&r, box, 100);
    vn_tracker_reset(r.tracker);
    assert_int_equal(step(&r, &box, 1, 0, NULL), 1);
    assert_int_equal(r.tracks[0].id, 2);
    vn_tracker_free(r.tracker);
}

TEST(wild_but_finite_scans_give_finite_tracks_with_distinct_ids)
{
    const float sizes[] = {0, 1e-30F, 1, 4, FLT_MAX};
    const double gaps[] = {1e-9, 0.1, 0.1, 1, 25};
    for (uint64_t seed = 0; seed < 40; seed++) {
        vn_random random = vn_random_stream(seed, "wild", 0);
        const double spread = pow(10, (double)(seed % 5)) - 1;
        double time = 0;
        rig r;
        start(&r, &(vn_tracker_options){.max_tracks = 24, .max_unseen = 60});
        for (int scan = 0; scan < 40; scan++) {
            vn_detection boxes[32];
            size_t count = vn_random_below(&random, VN_COUNT(boxes));
            for (size_t i = 0; i < count; i++) {
                boxes[i] = car(vn_random_uniform(&random, -spread, spread), spread, sizes[vn_random_below(&random, 5)]);
                boxes[i].box.length = sizes[vn_random_below(&random, 5)];
                boxes[i].box.width = sizes[vn_random_below(&random, 5)];
                boxes[i].score = (float)vn_random_below(&random, 3) / 2;
            }
            time += gaps[vn_random_below(&random, VN_COUNT(gaps))];
            assert_in_range(step(&r, boxes, count, time, seed % 2 ? AT_ORIGIN : NULL), vn_min(count, 24), 24);

            for (const vn_track *track = r.tracks; track < r.tracks + r.followed.count; track++) {
                const vn_box *box = &track->detection.box;
                assert_true(isfinite((double)box->x + box->y + box->z + box->length + box->width + box->yaw +
                                     track->velocity[0] + track->velocity[1]));
                for (const vn_track *other = r.tracks; other < track; other++)
                    assert_int_not_equal(other->id, track->id);
            }
        }
        vn_tracker_free(r.tracker);
    }
}

static vn_status create_and_free(void *options, vn_error *error)
{
    vn_tracker *tracker = NULL;
    vn_status status = vn_tracker_create(options, &tracker, error);
    vn_tracker_free(tracker);
    return status;
}

TEST(creation_refuses_wrong_options_and_survives_a_lack_of_memory)
{
    vn_error error;
    vn_tracker_options wrong[] = {{.max_tracks = 4097}, {.max_unseen = NAN}, {.max_unseen = 61},
                                  {.min_score = 2},     {.far_score = 0.5},  {.reserved[7] = 1}};
    for (size_t i = 0; i < VN_COUNT(wrong); i++)
        assert_fails(create_and_free(&wrong[i], &error), VN_BAD_INPUT, "");
    assert_true(fail_each(FAULT_ALLOCATION, create_and_free, NULL, NULL) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_poses_ids_headings_and_ground_velocities_hold_at_any_rate),
        cmocka_unit_test(without_poses_ids_headings_and_relative_velocities_hold_at_any_rate),
        cmocka_unit_test(a_lone_car_is_followed_at_30_metres_a_second_from_its_second_box),
        cmocka_unit_test(without_poses_a_speed_that_proves_wrong_is_found_afresh),
        cmocka_unit_test(a_parked_car_stays_put_while_the_sensor_pitches_and_rolls),
        cmocka_unit_test(a_car_that_pulls_away_and_brakes_keeps_its_id_and_its_speed_is_followed),
        cmocka_unit_test(a_hidden_object_coasts_and_keeps_its_id_until_max_unseen),
        cmocka_unit_test(heading_size_and_class_are_steady_while_the_boxes_are_not),
        cmocka_unit_test(a_first_box_of_the_wrong_heading_and_class_is_outvoted),
        cmocka_unit_test(a_crosswise_box_on_any_corner_of_a_car_keeps_its_id_and_hardly_moves_it),
        cmocka_unit_test(a_crosswise_box_beside_a_hidden_car_is_another_object),
        cmocka_unit_test(weak_boxes_continue_an_object_but_do_not_make_one),
        cmocka_unit_test(a_full_tracker_takes_the_best_boxes_and_gives_up_hidden_objects_first),
        cmocka_unit_test(a_refused_scan_is_explained_and_changes_nothing),
        cmocka_unit_test(a_reset_starts_another_sequence_with_new_ids),
        cmocka_unit_test(wild_but_finite_scans_give_finite_tracks_with_distinct_ids),
        cmocka_unit_test(creation_refuses_wrong_options_and_survives_a_lack_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

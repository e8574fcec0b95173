#include "datasets/metrics/scoring.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"

static const vn_scoring_request request = {.model_classes = {{"Post", "Cart"}, 2}};
static const vn_detection cart = {{10, 0, 0, 4, 2, 1, 0}, 0.8f, 1};

typedef struct {
    vn_split *split;
    vn_scores found, blind;
} validation;

/* As during training: one scoring, used again. */
static vn_status validate_twice(void *context, vn_error *error)
{
    validation *job = context;
    vn_scoring *scoring = NULL;
    VN_TRY(vn_scoring_create(job->split, &request, NULL, &scoring, error));

    vn_status status =
        vn_scoring_add_detections(scoring, 0, &(vn_detections){(vn_detection[]){cart}, .count = 1}, error);
    if (status == VN_OK) {
        vn_scoring_finish(scoring, NULL, &job->found);
        status = vn_scoring_add_detections(scoring, 0, &(vn_detections){0}, error);
    }
    if (status == VN_OK)
        vn_scoring_finish(scoring, NULL, &job->blind);
    vn_scoring_free(scoring);
    return status;
}

TEST(detections_are_scored_afresh_each_round_and_any_allocation_may_fail)
{
    scratch_text("data/labels/a.txt", "10 0 0 4 2 1 0 cart\n5 5 0 1 1 2 0 post\n0 9 0 1 1 2 0 tree\n");
    const vn_path data = scratch_path("data");
    const vn_path cache = scratch_path("cache");

    vn_error error;
    vn_dataset *dataset = NULL;
    validation job = {0};
    assert_ok(
        vn_dataset_open((const char *[]){data.text}, 1, &(vn_dataset_options){.cache = cache.text}, &dataset, &error));
    assert_ok(vn_dataset_select(dataset, &(vn_split_request){.labels = true}, &job.split, &error));
    vn_dataset_close(dataset);

    assert_true(fail_each(FAULT_ALLOCATION, validate_twice, NULL, &job) >= 3);
    vn_split_close(job.split);
    assert_int_equal(job.found.class_count, 2);
    assert_near(job.found.mean_ap, 50, 1e-9);
    assert_int_equal(job.blind.frame_count, 1);
    assert_near(job.blind.mean_ap, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(detections_are_scored_afresh_each_round_and_any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Scores as scripts read them. */
#include <float.h>
#include <math.h>

#include "core/json.h"
#include "datasets/metrics/scoring.h"

/* A class that was never detected has zeros. A measure for which the results lack the fields is left out. */
static json_t *kitti_ap_json(const vn_class_score *score)
{
    static const char *const keys[VN_MEASURES] = {
        [VN_MEASURE_IMAGE] = "image", [VN_MEASURE_AOS] = "aos", [VN_MEASURE_BEV] = "bev", [VN_MEASURE_3D] = "3d"};
    json_t *object = json_object();
    for (size_t measure = 0; measure < VN_MEASURES; measure++) {
        const vn_kitti_ap *ap = &score->kitti.ap[measure];
        if (ap->scored || score->detections == 0)
            object = vn_json_set(object, keys[measure],
                                 json_pack("{s[fff] s[fff]}", "R11", ap->r11[VN_EASY], ap->r11[VN_MODERATE],
                                           ap->r11[VN_HARD], "R40", ap->r40[VN_EASY], ap->r40[VN_MODERATE],
                                           ap->r40[VN_HARD]));
    }
    return object;
}

static json_t *kitti_class_json(const vn_class_score *score)
{
    const size_t *objects = score->kitti.objects;
    return json_pack("{sf sI s[III]}", "iou", score->iou, "detections", (json_int_t)score->detections, "objects",
                     (json_int_t)objects[VN_EASY], (json_int_t)objects[VN_MODERATE], (json_int_t)objects[VN_HARD]);
}

static json_t *lidar_ap_json(const vn_class_score *score)
{
    return json_pack("{sf sf}", "bev", score->lidar.bev.ap, "3d", score->lidar.volume.ap);
}

static json_t *lidar_class_json(const vn_class_score *score)
{
    const vn_lidar_ap *volume = &score->lidar.volume;
    return json_pack("{sf sI sI sf sf sf}", "iou", score->iou, "detections", (json_int_t)score->detections, "objects",
                     (json_int_t)score->lidar.objects, "threshold", volume->threshold, "precision", volume->precision,
                     "recall", volume->recall);
}

static json_t *errors_json(const double errors[VN_NUSCENES_ERRORS])
{
    static const char *const keys[VN_NUSCENES_ERRORS] = {"trans_err", "scale_err", "orient_err", "vel_err", "attr_err"};
    json_t *object = json_object();
    for (size_t i = 0; i < VN_NUSCENES_ERRORS; i++)
        object = vn_json_set(object, keys[i], isfinite(errors[i]) ? json_real(errors[i]) : json_null());
    return object;
}

static json_t *nuscenes_json(const vn_scores *scores)
{
    json_t *classes = json_object();
    for (const vn_class_score *score = scores->classes; score < scores->classes + scores->class_count; score++) {
        const vn_nuscenes_score *own = &score->nuscenes;
        const double *ap = own->ap_within;
        classes = vn_json_set(classes, score->name,
                              json_pack("{sI sI sf s[ffff] so}", "detections", (json_int_t)score->detections, "objects",
                                        (json_int_t)own->objects, "ap", own->ap, "ap_within", ap[0], ap[1], ap[2],
                                        ap[3], "errors", errors_json(own->errors)));
    }
    return json_pack("{sI sf sf so so}", "frames", (json_int_t)scores->frame_count, "mean_ap", scores->mean_ap, "nds",
                     scores->nds, "errors", errors_json(scores->errors), "classes", classes);
}

char *vn_scores_json(const vn_scores *scores, vn_error *error)
{
    if (scores->kind == VN_METRIC_NUSCENES)
        return vn_json_print(nuscenes_json(scores), JSON_REAL_PRECISION(DBL_DIG), error);

    const bool kitti = scores->kind == VN_METRIC_KITTI;
    json_t *ap = json_object();
    json_t *classes = json_object();
    for (const vn_class_score *score = scores->classes; score < scores->classes + scores->class_count; score++) {
        if (kitti && !vn_kitti_class_turns_up(score))
            continue;
        json_t *name = vn_json_text(score->name);
        ap = vn_json_set(ap, json_string_value(name), kitti ? kitti_ap_json(score) : lidar_ap_json(score));
        classes =
            vn_json_set(classes, json_string_value(name), kitti ? kitti_class_json(score) : lidar_class_json(score));
        json_decref(name);
    }
    json_t *all = json_pack("{sI sf so so}", "frames", (json_int_t)scores->frame_count, "mean_ap", scores->mean_ap,
                            kitti ? "ap" : "lidar_ap", ap, "classes", classes);
    return vn_json_print(all, JSON_REAL_PRECISION(DBL_DIG), error);
}

#include "tools/scoring/scoring.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/memory.h"

static const char *const titles[VN_MEASURES] = {[VN_MEASURE_IMAGE] = "image",
                                                [VN_MEASURE_AOS] = "orientation",
                                                [VN_MEASURE_BEV] = "bird's-eye",
                                                [VN_MEASURE_3D] = "3D"};

static void print_kitti_class(const vn_class_score *score)
{
    const size_t *objects = score->kitti.objects;
    printf("\n%-10s IoU %.1f %9s %9s %7s %12s %9s %7s\n", score->name, score->iou, "R40 easy", "moderate", "hard",
           "R11 easy", "moderate", "hard");
    printf("  %-16s %9zu %9zu %7zu\n", "objects", objects[VN_EASY], objects[VN_MODERATE], objects[VN_HARD]);
    if (score->detections == 0 || objects[VN_HARD] == 0) {
        printf("  %s\n", score->detections ? "no objects to find" : "no detections");
        return;
    }

    for (size_t measure = 0; measure < VN_MEASURES; measure++) {
        const vn_kitti_ap *ap = &score->kitti.ap[measure];
        if (ap->scored)
            printf("  %-16s %9.2f %9.2f %7.2f %12.2f %9.2f %7.2f\n", titles[measure], ap->r40[VN_EASY],
                   ap->r40[VN_MODERATE], ap->r40[VN_HARD], ap->r11[VN_EASY], ap->r11[VN_MODERATE], ap->r11[VN_HARD]);
        else
            printf("  %-16s not scored: the results have placeholders in its fields\n", titles[measure]);
    }
}

static void print_kitti(const vn_scores *scores)
{
    for (size_t i = 0; i < scores->class_count; i++) {
        if (vn_kitti_class_turns_up(&scores->classes[i]))
            print_kitti_class(&scores->classes[i]);
    }
    printf("\nMean 3D AP (moderate, R40): %.2f\n", scores->mean_ap);
}

static void print_lidar(const vn_scores *scores)
{
    size_t width = strlen("class");
    for (size_t i = 0; i < scores->class_count; i++)
        width = vn_max(width, strlen(scores->classes[i].name));

    printf("\n%-*s    IoU  objects  bird's-eye      3D  threshold  precision  recall\n", (int)width, "class");
    for (const vn_class_score *score = scores->classes; score < scores->classes + scores->class_count; score++) {
        const vn_lidar_ap *volume = &score->lidar.volume;
        vn_print("%-*s %6.3g %8zu", (int)width, score->name, score->iou, score->lidar.objects);
        if (score->lidar.objects > 0)
            printf(" %11.2f %7.2f", score->lidar.bev.ap, volume->ap);
        if (volume->recall > 0)
            printf(" %10.3f %10.1f %7.1f", volume->threshold, volume->precision, volume->recall);
        printf("\n");
    }
    printf("\nMean 3D AP: %.2f\nThe threshold is the least score to keep for the best F1 in 3D.\n", scores->mean_ap);
}

static void print_errors(const double errors[VN_NUSCENES_ERRORS])
{
    for (size_t i = 0; i < VN_NUSCENES_ERRORS; i++) {
        if (isnan(errors[i]))
            printf(" %6s", "-");
        else
            printf(" %6.3f", errors[i]);
    }
    printf("\n");
}

static void print_nuscenes(const vn_scores *scores)
{
    printf("\n%-20s %8s %7s %6s %6s %6s %6s %6s\n", "class", "objects", "AP", "ATE", "ASE", "AOE", "AVE", "AAE");
    for (const vn_class_score *score = scores->classes; score < scores->classes + scores->class_count; score++) {
        vn_print("%-20s %8zu %7.2f", score->name, score->nuscenes.objects, score->nuscenes.ap);
        print_errors(score->nuscenes.errors);
    }
    printf("%-29s %7.2f", "mean", scores->mean_ap);
    print_errors(scores->errors);
    printf("\nmAP: %.2f\nNDS: %.2f\nThe errors are of translation (m), scale (1 - IoU), orientation (radians),\n"
           "velocity (m/s) and attribute (1 - accuracy).\n",
           scores->mean_ap, scores->nds);
}

void vn_scores_print(const vn_scores *scores)
{
    static const struct {
        const char *title;
        void (*print)(const vn_scores *scores);
    } metrics[] = {[VN_METRIC_KITTI] = {"by KITTI's metric", print_kitti},
                   [VN_METRIC_LIDAR] = {"in the lidar frame", print_lidar},
                   [VN_METRIC_NUSCENES] = {"by nuScenes' metric", print_nuscenes}};
    printf("Average precision in percent over %zu frame%s, %s\n", scores->frame_count, vn_plural(scores->frame_count),
           metrics[scores->kind].title);
    metrics[scores->kind].print(scores);
}

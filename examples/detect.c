/* Prints each object in a KITTI scan: class, score, centre, size and yaw. The detector lives in one static array. */
#include <stdio.h>

#include <voxelnet/detector.h>

static vn_point scan[200000];
static char workspace[28 << 20];

int main(int count, char **arguments)
{
    FILE *file = count == 3 ? fopen(arguments[2], "rb") : NULL;
    vn_points points = {.data = scan, .count = file ? fread(scan, sizeof *scan, sizeof scan / sizeof *scan, file) : 0};
    if (!file || !feof(file) || ftell(file) % (long)sizeof *scan != 0 || fclose(file) != 0) {
        fputs("Usage: detect MODEL SCAN.bin, of under 200,000 points with four floats each\n", stderr);
        return 2;
    }

    vn_error error;
    vn_model *model = NULL;
    vn_detector *detector = NULL;
    vn_detection boxes[500];
    vn_detections found = {.boxes = boxes, .capacity = sizeof boxes / sizeof *boxes};
    vn_detector_options options = {
        .max_points = points.count, .workspace = workspace, .workspace_size = sizeof workspace};
    int failed = vn_model_load(arguments[1], NULL, &model, &error) ||
                 vn_detector_create(model, &options, &detector, &error) ||
                 vn_detector_run(detector, &points, &found, &error);
    if (failed || found.points.thinned)
        fprintf(stderr, "%s\n", failed ? error.message : "the scan was thinned to fit the workspace");

    for (const vn_detection *it = boxes; it < boxes + found.count; it++)
        printf("%s %.3f  %.3f %.3f %.3f  %.3f %.3f %.3f  %.3f\n", vn_model_class_name(model, it->class_index),
               it->score, it->box.x, it->box.y, it->box.z, it->box.length, it->box.width, it->box.height, it->box.yaw);

    vn_detector_free(detector);
    vn_model_free(model);
    return failed;
}

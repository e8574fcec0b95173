#include "examples/lessons/pictures.h"

#include <stdarg.h>

#include "examples/lessons/streets.h"
#include "tools/pictures/birds_eye.h"
#include "tools/pictures/chart.h"

enum {
    AMBER = 0xffb938,
    PINK = 0xff6b9d,
    GREEN = 0x4be08c,
    BLUE = 0x57b8ff,
    SLATE = 0x4a566b,
};

static const vn_type label = {.size = 14, .colour = VN_INK};
static const vn_type small = {.size = 12, .colour = VN_FAINT_INK, .align = 0.5};

static vn_canvas open_page(double width, double height, const char *title)
{
    vn_canvas canvas = vn_canvas_open((size_t)width, (size_t)height, VN_SYSTEM_FONT);
    vn_page_draw(&canvas, canvas.area, title, "");
    return canvas;
}

static void save(vn_canvas *canvas, const char *path)
{
    const vn_status status = vn_canvas_save(canvas, path, &failure);
    vn_canvas_close(canvas);
    must(status);
}

static void say(const vn_canvas *canvas, vn_type type, vn_spot spot, const char *format, ...) VN_PRINTF(4);

static void say(const vn_canvas *canvas, vn_type type, vn_spot spot, const char *format, ...)
{
    char text[160];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    vn_canvas_write(canvas, type, spot, text);
}

static void add_key(vn_legend *legend, vn_colour colour, const char *name)
{
    vn_legend_add(legend, (vn_line){.colour = colour, .width = 10}, name);
}

/* Square cells in rows and columns. */
typedef struct {
    const vn_canvas *canvas;
    vn_spot corner;
    int rows, columns;
    double side;
} board;

static vn_area cells_of(const board *it, int row, int column, int rows, int columns)
{
    return (vn_area){it->corner.x + column * it->side, it->corner.y + row * it->side, columns * it->side - 1,
                     rows * it->side - 1};
}

static vn_spot middle_of(const board *it, double row, double column)
{
    return (vn_spot){it->corner.x + (column + 0.5) * it->side, it->corner.y + (row + 0.5) * it->side};
}

static void paint(const board *it, int row, int column, vn_colour colour)
{
    vn_canvas_fill(it->canvas, cells_of(it, row, column, 1, 1), colour, 1);
}

static void paint_number(const board *it, int row, int column, vn_colour colour, int number)
{
    paint(it, row, column, colour);
    say(it->canvas, (vn_type){14, VN_PLOT_PAPER, .align = 0.5}, middle_of(it, row, column), "%d", number);
}

static void frame(const board *it, vn_area area, vn_colour colour)
{
    cairo_rectangle(it->canvas->pen, area.left, area.top, area.width, area.height);
    vn_canvas_stroke(it->canvas, (vn_line){.colour = colour, .width = 2});
}

static board start_board(const vn_canvas *canvas, const char *title, vn_spot corner, int rows, int columns, double side)
{
    const board it = {canvas, corner, rows, columns, side};
    vn_canvas_write(canvas, label, (vn_spot){corner.x, corner.y - 14}, title);
    for (int i = 0; i < rows * columns; i++)
        paint(&it, i / columns, i % columns, VN_PLOT_PAPER);
    return it;
}

static double right_of(const board *it)
{
    return it->corner.x + it->columns * it->side;
}

/* Lesson 1. */

/* The scan within `chart`, seen along y or z: the voxel of each point, then perhaps the points over them. */
static void draw_view(const vn_chart *chart, const vn_config *config, vn_cloud scan, size_t up, bool with_points)
{
    const double *size = config->voxels.size;
    vn_chart_draw_axes(chart);
    vn_chart_clip(chart);
    for (const vn_point *point = scan.points; point < scan.points + scan.count; point++) {
        const double height = up == 1 ? point->y : point->z;
        const vn_spot low = {config->range[0] + floor((point->x - config->range[0]) / size[0]) * size[0],
                             config->range[up] + floor((height - config->range[up]) / size[up]) * size[up]};
        const vn_spot from = vn_chart_place(chart, (vn_spot){low.x, low.y + size[up]});
        const vn_spot to = vn_chart_place(chart, (vn_spot){low.x + size[0], low.y});
        const vn_area voxel = {round(from.x), round(from.y), fmax(round(to.x) - round(from.x) - 1, 1),
                               fmax(round(to.y) - round(from.y) - 1, 1)};
        vn_canvas_fill(chart->canvas, voxel, vn_faded(BLUE, with_points ? 0.45 : 1), 1);
    }
    cairo_restore(chart->canvas->pen);

    for (const vn_point *point = scan.points; with_points && point < scan.points + scan.count; point++)
        vn_canvas_dot(chart->canvas, chart->plot,
                      vn_chart_place(chart, (vn_spot){point->x, up == 1 ? point->y : point->z}), AMBER);
}

static vn_cloud points_within(const vn_scene *street, const double range[6])
{
    vn_point *points = take(street->point_count, sizeof *points);
    size_t count = 0;
    for (const vn_point *it = street->points; it < street->points + street->point_count; it++)
        if (it->x >= range[0] && it->y >= range[1] && it->z >= range[2] && it->x < range[3] && it->y < range[4] &&
            it->z < range[5])
            points[count++] = *it;
    return (vn_cloud){points, .count = count};
}

static vn_box car_nearest_to(const vn_scene *street, double x)
{
    vn_box best = {0};
    for (const vn_object *it = street->objects; it < street->objects + street->object_count; it++)
        if (it->class_index == 0 && hypot(it->box.x - x, it->box.y) < hypot(best.x - x, best.y))
            best = it->box;
    return best;
}

static const vn_line car_line = {.colour = PINK, .width = 1.5};

static void outline(const vn_chart *chart, vn_spot centre, vn_spot size, double turn)
{
    vn_spot corners[5];
    for (size_t i = 0; i < VN_COUNT(corners); i++) {
        const vn_spot out = {(i % 4 < 2 ? 0.5 : -0.5) * size.x, ((i + 1) % 4 < 2 ? 0.5 : -0.5) * size.y};
        corners[i] = (vn_spot){centre.x + out.x * cos(turn) - out.y * sin(turn),
                               centre.y + out.x * sin(turn) + out.y * cos(turn)};
    }
    vn_chart_draw_curve(chart, corners, VN_COUNT(corners), car_line);
}

void draw_voxels(const char *path, const vn_config *config, const vn_scene *street)
{
    vn_canvas canvas = open_page(900, 560, "A lidar sees surfaces, so nearly every cell is empty");
    const double *range = config->range;
    const vn_box car = car_nearest_to(street, 14);
    const double near[6] = {car.x - 3.3, car.y - 1.5, range[2], car.x + 3.3, car.y + 1.5, range[5]};

    const vn_chart whole = {&canvas,
                            {76, 80, 352, 400},
                            {.low = range[0], .high = range[3], .title = "x (m)"},
                            {.low = range[1], .high = range[4], .title = "y (m)"}};
    const vn_axis along = {.low = near[0], .high = near[3], .title = "x (m)"};
    const vn_chart above = {&canvas, {510, 80, 370, 168}, along, {.low = near[1], .high = near[4], .title = "y (m)"}};
    const vn_chart beside = {&canvas, {510, 323, 370, 157}, along, {.low = -2.4, .high = 0.4, .title = "z (m)"}};
    draw_view(&whole, config, points_within(street, range), 1, false);
    draw_view(&above, config, points_within(street, near), 1, true);
    draw_view(&beside, config, points_within(street, near), 2, true);

    outline(&whole, (vn_spot){car.x, car.y}, (vn_spot){car.length + 2, car.width + 2}, car.yaw);
    outline(&above, (vn_spot){car.x, car.y}, (vn_spot){car.length, car.width}, car.yaw);
    outline(&beside, (vn_spot){car.x, car.z}, (vn_spot){car.length, car.height}, 0);
    vn_canvas_write(&canvas, label, (vn_spot){76, 66}, "The whole grid, from above");
    vn_canvas_write(&canvas, label, (vn_spot){510, 66}, "One car, from above");
    vn_canvas_write(&canvas, label, (vn_spot){510, 309}, "and from the side");

    vn_legend legend = vn_legend_of(&canvas, canvas.area);
    add_key(&legend, BLUE, "voxels");
    add_key(&legend, AMBER, "points");
    vn_legend_add(&legend, car_line, "the car");
    save(&canvas, path);
}

/* Lesson 2. */

static board draw_table(const vn_canvas *canvas, const char *title, vn_spot corner, table numbers, vn_colour colour)
{
    const board it = start_board(canvas, title, corner, numbers.rows, numbers.columns, 14);
    for (int i = 0; i < numbers.rows * numbers.columns; i++)
        if (numbers.values[i] != 0)
            paint(&it, i / it.columns, i % it.columns, vn_faded(colour, fmin(0.4 + fabsf(numbers.values[i]), 1)));
    return it;
}

static void draw_bar(const vn_canvas *canvas, double top, const char *name, size_t bytes, size_t most, vn_colour colour)
{
    const double width = round(520 * (double)bytes / (double)most);
    vn_canvas_write(canvas, label, (vn_spot){20, top + 9}, name);
    vn_canvas_fill(canvas, (vn_area){140, top, width, 18}, colour, 1);
    say(canvas, label, (vn_spot){148 + width, top + 9}, "%.2f GiB", (double)bytes / (1 << 30));
}

void draw_im2col(const char *path, const sketch *scan, table matrix, table weights, table product, layer_sizes sizes)
{
    const double bottom = 80 + 14 * fmax(matrix.rows, weights.rows);
    vn_canvas canvas = open_page(fmax(760, 260 + 30 * scan->width + 14 * (matrix.columns + 2 * weights.columns)),
                                 bottom + 146, "im2col copies each window into a row");
    const board grid = start_board(&canvas, "input", (vn_spot){20, 80}, scan->height, scan->width, 30);
    for (int site = 0; site < matrix.rows; site++)
        if (scan->marks[site] == '#')
            paint(&grid, site / grid.columns, site % grid.columns, AMBER);

    const board a = draw_table(&canvas, "im2col matrix", (vn_spot){right_of(&grid) + 50, 80}, matrix, AMBER);
    const board b = draw_table(&canvas, "weights", (vn_spot){right_of(&a) + 60, 80}, weights, GREEN);
    const board c = draw_table(&canvas, "output", (vn_spot){right_of(&b) + 60, 80}, product, BLUE);
    const vn_type sign = {.size = 24, .colour = VN_INK, .align = 0.5};
    vn_canvas_write(&canvas, sign, (vn_spot){right_of(&a) + 30, 200}, "×");
    vn_canvas_write(&canvas, sign, (vn_spot){right_of(&b) + 30, 200}, "=");

    const int site = 2 * scan->width + 2;
    frame(&grid, cells_of(&grid, 1, 1, 3, 3), PINK);
    frame(&a, cells_of(&a, site, 0, 1, a.columns), PINK);
    frame(&c, cells_of(&c, site, 0, 1, c.columns), PINK);
    say(&canvas, (vn_type){14, PINK, .align = 0}, (vn_spot){20, 98 + 30 * scan->height},
        "site %d's window, and its rows", site);
    vn_canvas_write(&canvas, VN_CAPTION, (vn_spot){20, 120 + 30 * scan->height}, "Dark cells are zeros.");

    vn_canvas_write(&canvas, label, (vn_spot){20, bottom + 32}, "The same in VoxelNet's first 3D layer, to scale:");
    draw_bar(&canvas, bottom + 52, "padded input", sizes.input, sizes.matrix, AMBER);
    draw_bar(&canvas, bottom + 78, "im2col matrix", sizes.matrix, sizes.matrix, AMBER);
    draw_bar(&canvas, bottom + 104, "output", sizes.output, sizes.matrix, BLUE);
    save(&canvas, path);
}

/* Lesson 3. */

static void print_line(const int *rows, int count)
{
    for (int x = 0; x < count; x++) {
        if (rows[x] < 0)
            printf("  .");
        else
            printf("%3d", rows[x]);
    }
}

void print_rows(const sketch *scan, const int *input_row, const int *output_row)
{
    printf("%-*s    output rows\n", 3 * scan->width, "input rows");
    for (int first = 0; first < scan->height * scan->width; first += scan->width) {
        print_line(&input_row[first], scan->width);
        printf("    ");
        print_line(&output_row[first], scan->width);
        printf("\n");
    }
}

static vn_colour tile_colour(int row, int tile_rows)
{
    return (const vn_colour[]){BLUE, GREEN, 0xbf94ff}[row / tile_rows % 3];
}

void draw_pairs(const char *path, const sketch *scan, const int *input_row, const int *output_row, const pair *pairs,
                size_t pair_count, int tile_rows)
{
    int rows = 0;
    for (int site = 0; site < scan->height * scan->width; site++)
        rows += output_row[site] >= 0;
    vn_canvas canvas = open_page(420 + 36 * scan->width, 124 + fmax(24 * rows, 72 * scan->height + 26),
                                 "Each number in the table is a pair");
    const board in = start_board(&canvas, "input rows", (vn_spot){20, 80}, scan->height, scan->width, 36);
    const board out = start_board(&canvas, "output rows, by tile", (vn_spot){20, 130 + 36 * scan->height}, scan->height,
                                  scan->width, 36);
    for (int site = 0; site < scan->height * scan->width; site++) {
        if (input_row[site] >= 0)
            paint_number(&in, site / in.columns, site % in.columns, AMBER, input_row[site]);
        if (output_row[site] >= 0)
            paint_number(&out, site / in.columns, site % in.columns, tile_colour(output_row[site], tile_rows),
                         output_row[site]);
    }

    const board list = start_board(&canvas, "", (vn_spot){right_of(&in) + 110, 104}, rows, 9, 24);
    vn_canvas_write(&canvas, label, (vn_spot){list.corner.x, 66}, "the input row that is read at tap");
    for (int tap = 0; tap < 9; tap++)
        say(&canvas, small, middle_of(&list, -1, tap), "%d", tap);
    vn_canvas_write(&canvas, small, middle_of(&list, -1, -1.6), "output");
    for (int row = 0; row < rows; row++)
        paint_number(&(board){&canvas, {list.corner.x - 36, 104}, rows, 1, 24}, row, 0, tile_colour(row, tile_rows),
                     row);
    for (const pair *it = pairs; it < pairs + pair_count; it++)
        paint_number(&list, it->output, it->tap, AMBER, it->input);
    for (int row = 0; row < rows; row += tile_rows)
        frame(&list, cells_of(&list, row, 0, rows - row < tile_rows ? rows - row : tile_rows, 9),
              tile_colour(row, tile_rows));
    save(&canvas, path);
}

/* Lesson 4. */

static void draw_values(const board *it, const float *values, const bool *active)
{
    for (int site = 0; site < it->rows * it->columns; site++) {
        const double value = values[site];
        if (active[site] || value != 0)
            paint(it, site / it->columns, site % it->columns,
                  vn_faded(active[site] ? AMBER : BLUE, fmin(0.3 + value / 5, 1)));
    }
}

void draw_kinds(const char *path, const sketch *scan, const plane *grids, int layers)
{
    static const char *const names[KINDS] = {"submanifold", "regular", "dense, exact"};
    const double width = 10 * scan->width + 14;
    const double height = 10 * scan->height + 14;
    vn_canvas canvas = open_page(fmax(130 + (layers + 1) * width, 700), 116 + KINDS * height,
                                 "The same scan and weights, in three networks");
    for (int layer = 0; layer <= layers; layer++)
        say(&canvas, label, (vn_spot){124 + layer * width, 66}, layer ? "after layer %d" : "input", layer);

    for (kind rule = 0; rule < KINDS; rule++) {
        vn_canvas_write(&canvas, label, (vn_spot){20, 73 + ((int)rule + 0.5) * height}, names[rule]);
        const plane *shown = &grids[(size_t)rule * (size_t)(layers + 1)];
        const plane *reached =
            rule == DENSE ? shown - (layers + 1) : shown; /* exact layers spread as regular ones do */
        for (int layer = 0; layer <= layers; layer++) {
            const vn_spot corner = {124 + layer * width, 80 + (int)rule * height};
            const board it = start_board(&canvas, "", corner, scan->height, scan->width, 10);
            draw_values(&it, shown[layer].value, reached[layer].computed);
        }
    }

    vn_legend legend = vn_legend_of(&canvas, canvas.area);
    add_key(&legend, AMBER, "active: brighter is larger");
    add_key(&legend, vn_faded(BLUE, 0.5), "background: empty, but not zero");
    add_key(&legend, 0, "zero");
    save(&canvas, path);
}

/* Lesson 5. */

static void draw_diary(const board *it, const diary *log)
{
    static const vn_colour colours[JOBS] = {[FORWARD] = BLUE, [AGAIN] = AMBER, [BACKWARD] = PINK};
    const int layers = it->rows - 1;
    for (int time = 0; time < log->count; time++) {
        const moment *now = &log->moments[time];
        for (int x = 0; x <= layers; x++)
            if (now->has[x])
                paint(it, layers - x, time, SLATE);
        paint(it, layers - now->layer - (now->task != BACKWARD), time, colours[now->task]);
    }
    for (int x = 0; x <= layers; x += 4)
        say(it->canvas, small, middle_of(it, layers - x, -2), "x[%d]", x);
    vn_canvas_write(it->canvas, small, middle_of(it, layers + 1.2, 1), "time →");
}

void draw_diaries(const char *path, const diary logs[2], int block)
{
    const int layers = logs[0].layers;
    const double height = 13 * (layers + 1) + 60;
    vn_canvas canvas =
        open_page(fmax(80 + 13 * logs[1].count, 700), 90 + 2 * height, "What is in memory, step by step");
    for (int i = 0; i < 2; i++) {
        const board it = start_board(&canvas, "", (vn_spot){60, 80 + i * height}, layers + 1, logs[i].count, 13);
        const vn_spot title = {60, 66 + i * height};
        if (i == 0)
            say(&canvas, label, title, "Keeping all: at most %zu tensors, with two gradients", logs[i].most_tensors);
        else
            say(&canvas, label, title, "A checkpoint every %d layers: at most %zu", block, logs[i].most_tensors);
        draw_diary(&it, &logs[i]);
    }

    vn_legend legend = vn_legend_of(&canvas, canvas.area);
    add_key(&legend, BLUE, "computed");
    add_key(&legend, SLATE, "kept");
    add_key(&legend, AMBER, "computed again");
    add_key(&legend, PINK, "used going backward");
    save(&canvas, path);
}

/* Lesson 6. */

static void draw_losses(const vn_canvas *canvas, vn_area page, const double *losses, size_t steps)
{
    vn_spot *curve = take(steps, sizeof *curve);
    double most = 1;
    for (size_t i = 0; i < steps; i++) {
        curve[i] = (vn_spot){(double)i + 1, losses[i]};
        most = fmax(most, losses[i]);
    }

    const vn_chart chart = {canvas,
                            vn_chart_plot_in(vn_page_draw(canvas, page, "Training", "")),
                            {.high = (double)steps, .title = "step", .whole = true},
                            {.high = most, .title = "loss"}};
    vn_chart_draw_axes(&chart);
    vn_chart_draw_curve(&chart, curve, steps, (vn_line){.colour = AMBER, .width = 1.5});
}

void draw_training(const char *path, const double *losses, size_t steps, const double range[6], const vn_scene *street,
                   const vn_detections *found)
{
    vn_labels cars = {.items = take(street->object_count, sizeof(vn_label))};
    vn_labels boxes = {.items = take(found->count, sizeof(vn_label)), .scored = true};
    for (const vn_object *it = street->objects; it < street->objects + street->object_count; it++)
        if (is_car_within(it, range))
            cars.items[cars.count++] = vn_label_of("Car", &it->box, 1);
    for (const vn_detection *it = found->boxes; it < found->boxes + found->count; it++)
        boxes.items[boxes.count++] = vn_label_of("Car", &it->box, it->score);

    vn_canvas canvas = vn_canvas_open(980, 620, VN_SYSTEM_FONT);
    draw_losses(&canvas, (vn_area){0, 0, 380, 620}, losses, steps);
    vn_birds_eye_draw(&canvas, (vn_area){380, 0, 600, 620}, &(vn_setting){VN_KITTI_SENSOR, range, {{"Car"}, 1}},
                      &(vn_sight){"An unseen street", NULL, points_within(street, range), &cars, &boxes});
    save(&canvas, path);
}

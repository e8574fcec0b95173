#include "datasets/checks/misreadings.h"

#include <math.h>

#include "core/box.h"
#include "core/memory.h"

static const float quarter_turn = (float)M_PI_2;

/* Each corrects a box for one misreading. That may be a family, of which `member`, from 1, picks one. */

static vn_box raised(vn_box box, size_t member)
{
    (void)member;
    box.z += box.height / 2;
    return box;
}

static vn_box turned_a_quarter(vn_box box, size_t member)
{
    (void)member;
    box.yaw += quarter_turn;
    return box;
}

static vn_box yaw_mirrored(vn_box box, size_t member)
{
    (void)member;
    box.yaw = -box.yaw;
    return box;
}

static vn_box yaw_from_y(vn_box box, size_t member)
{
    (void)member;
    box.yaw = quarter_turn - box.yaw;
    return box;
}

static vn_box sizes_reversed(vn_box box, size_t member)
{
    (void)member;
    return (vn_box){box.x, box.y, box.z, box.height, box.width, box.length, box.yaw};
}

static vn_box y_mirrored(vn_box box, size_t member)
{
    box.y = -box.y;
    return yaw_mirrored(box, member);
}

static vn_box from_camera(vn_box box, size_t member)
{
    (void)member;
    return (vn_box){box.z, -box.x, box.height / 2 - box.y, box.length, box.width, box.height, -box.yaw - quarter_turn};
}

static vn_box turned_about_sensor(vn_box box, size_t member)
{
    for (size_t i = 0; i < member; i++)
        box = (vn_box){-box.y, box.x, box.z, box.length, box.width, box.height, box.yaw + quarter_turn};
    return box;
}

/* By half metres, up to two either way. */
static vn_box moved_up_or_down(vn_box box, size_t member)
{
    box.z += member <= 4 ? (float)member / 2 : 2 - (float)member / 2;
    return box;
}

/* Readers wrap yaw into one turn, so of an angle in degrees nothing is left to convert. */
static vn_box turned_anyhow(vn_box box, size_t member)
{
    box.yaw += (float)member * quarter_turn / 6;
    return box;
}

static const struct {
    vn_box (*correct)(vn_box box, size_t member);
    size_t members;
    vn_misreading_words words;
} misreadings[] = {
    [VN_SIDEWAYS] = {turned_a_quarter,
                     1,
                     {"yaw_quarter_turn", "yaw seems to be a quarter turn off",
                      "Measure yaw from +x, not from the y axis: add or subtract pi/2"}},
    {raised,
     1,
     {"z_at_bottom", "z seems to be given at the boxes' bottoms", "Give z at the centre: add half the height"}},
    {yaw_mirrored, 1, {"yaw_mirrored", "yaw seems to run clockwise", "Negate it: yaw runs counter-clockwise from +x"}},
    {yaw_from_y,
     1,
     {"yaw_from_y", "yaw seems to run clockwise from the y axis",
      "Write pi/2 - yaw for a compass heading, or -pi/2 - yaw for a camera's rotation_y"}},
    {sizes_reversed, 1, {"size_order", "sizes seem to be height, width, length", "Give them as length, width, height"}},
    {y_mirrored,
     1,
     {"y_mirrored", "the labels' y seems to point the other way than the scans'",
      "Negate y and yaw in the labels, or y in the scans, so that y points left in both"}},
    {from_camera,
     1,
     {"camera_frame", "the labels seem to be in a camera's frame, with y down and z forward",
      "Convert them to the scans' frame, or keep them in KITTI's layout, with their calibration"}},
    {turned_about_sensor,
     3,
     {"labels_turned", "the labels' frame seems to be a quarter or half turn from the scans'",
      "Give the labels in the scans' own frame"}},
    {moved_up_or_down,
     8,
     {"z_offset", "the labels' z seems to start at another height than the scans', such as the ground's",
      "Give z in the scans' own frame"}},
    {turned_anyhow,
     11,
     {"yaw_degrees", "yaw does not follow the objects, as when it is in degrees",
      "Give yaw in radians: multiply degrees by pi/180"}},
};

_Static_assert(VN_COUNT(misreadings) == VN_MISREADINGS, "the header has their number");

static bool is_clearly_more(size_t these, size_t those)
{
    return these > those + those / 10 + 2;
}

bool vn_misreading_weigh(size_t index, const vn_box *box, const vn_point_counter *counter, vn_evidence *evidence)
{
    const size_t enough_points = 10;
    bool moved = false;
    size_t corrected = 0;
    for (size_t member = 1; member <= misreadings[index].members; member++) {
        const vn_box other = misreadings[index].correct(*box, member);
        if (vn_box_iou_3d(box, &other) < 0.9) {
            moved = true;
            corrected = vn_max(corrected, counter->count(counter->scan, &other));
        }
    }

    size_t stated = moved ? counter->count(counter->scan, box) : 0;
    if (vn_max(stated, corrected) < enough_points)
        return false;

    evidence->tried++;
    evidence->better += is_clearly_more(corrected, stated);
    evidence->worse += is_clearly_more(stated, corrected);
    evidence->gain += sqrt((double)corrected) - sqrt((double)stated);
    return is_clearly_more(corrected, stated);
}

/* A sign test. Most boxes may have no say, as when yaw is mirrored and nearly all traffic runs along x. But some member
 * of a family suits many a loose box, so a family must better a good share. */
static bool is_borne_out(const vn_evidence *e, bool is_family)
{
    const double lead = (double)e->better - (double)e->worse;
    if (lead < 2 * sqrt((double)(e->better + e->worse)))
        return false;
    return is_family ? e->better >= 2 * e->worse && 3 * e->better >= e->tried
                     : e->better >= 3 * e->worse && 10 * e->better >= e->tried;
}

/* The best of a family has luck in it. And turning a box anyhow also undoes every simpler fault of yaw. */
static double trust_in(size_t index)
{
    if (misreadings[index].correct == turned_anyhow)
        return 0.5;
    return misreadings[index].members > 1 ? 0.8 : 1;
}

size_t vn_misreading_found(const vn_evidence evidence[VN_MISREADINGS])
{
    size_t found = VN_MISREADINGS;
    double best = 0;
    for (size_t i = 0; i < VN_MISREADINGS; i++) {
        const double gain = trust_in(i) * evidence[i].gain;
        if (is_borne_out(&evidence[i], misreadings[i].members > 1) && gain > best) {
            best = gain;
            found = i;
        }
    }
    return found;
}

vn_misreading_words vn_misreading_words_of(size_t index, bool wider_than_long)
{
    const vn_misreading_words swapped = {"length_and_width", "length and width seem to be swapped",
                                         "Give first the length, which lies along the heading"};
    return index == VN_SIDEWAYS && wider_than_long ? swapped : misreadings[index].words;
}

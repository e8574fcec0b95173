/* A rulebook is two sets of sites, the tables between their axes, and usually the list of the pairs that those give. */
#include <stdlib.h>
#include <string.h>

#include "core/cpu/pair_lists.h"
#include "layers/sparse/call.h"

enum {
    MAX_KERNEL = 128,
    MOST_LISTED_TAPS = 7 * 7 * 7, /* beyond this, a list could take more memory than any tensor */
};

static vn_status read_window(const vn_rulebook_options *options, vn_window *window, vn_error *error)
{
    *window = (vn_window){.transposed = options->transposed};
    for (size_t axis = 0; axis < VN_AXES; axis++) {
        window->kernel[axis] = vn_max(options->kernel[axis], 1);
        window->stride[axis] = vn_max(options->stride[axis], 1);
        window->holes[axis] = vn_max(options->dilation[axis], 1) - 1;
        window->padding[axis] = options->padding[axis];
        window->end_padding[axis] = options->end_padding[axis];

        if (window->kernel[axis] > MAX_KERNEL)
            return VN_FAIL(error, VN_BAD_INPUT, "a kernel may have at most %d taps along each axis", MAX_KERNEL);
        if (vn_max(vn_max(options->stride[axis], options->dilation[axis]),
                   vn_max(options->padding[axis], options->end_padding[axis])) > VN_MAX_EXTENT)
            return VN_FAIL(error, VN_BAD_INPUT, "a stride, dilation or padding may be at most 16,384");
    }
    return VN_OK;
}

static vn_status link_to(vn_rulebook *rulebook, const vn_window *window, const vn_sparse_sites *output, vn_error *error)
{
    rulebook->output = output;
    rulebook->link = vn_link_of(window, rulebook->input->sites.extent, output->sites.extent, &rulebook->own.pool);
    return vn_pool_status(&rulebook->own.pool, error);
}

static vn_status link_submanifold(vn_rulebook *rulebook, vn_window window, vn_error *error)
{
    for (size_t axis = 0; axis < VN_AXES; axis++) {
        if (window.kernel[axis] % 2 == 0 || window.stride[axis] > 1 || window.padding[axis] || window.end_padding[axis])
            return VN_FAIL(error, VN_BAD_INPUT, "a submanifold window has an odd kernel, and no stride or padding");
        window.padding[axis] = window.kernel[axis] / 2 * (window.holes[axis] + 1);
    }
    return link_to(rulebook, &window, rulebook->input, error);
}

static size_t occupied_lines(const vn_sites *sites)
{
    size_t count = 0;
    for (size_t line = 0; line < vn_line_count(sites); line++)
        count += !vn_line_is_empty(sites, line);
    return count;
}

static vn_status link_reached(vn_rulebook *rulebook, const vn_window *window, vn_error *error)
{
    const vn_sites *input = &rulebook->input->sites;
    vn_sparse_sites *own = &rulebook->own;
    own->layout = (vn_layout){VN_LAYOUT_CONVOLVED, .window = *window, .exact = rulebook->kind == VN_SPARSE_EXACT};
    own->sites.samples = input->samples;
    for (size_t axis = 0; axis < VN_AXES; axis++) {
        own->sites.extent[axis] = own->layout.extent[axis] = vn_window_extent(window, axis, input->extent[axis]);
        if (!own->sites.extent[axis])
            return VN_FAIL(error, VN_BAD_INPUT, "the window leaves no output from a grid of %zu x %zu x %zu",
                           input->extent[VN_Z], input->extent[VN_Y], input->extent[VN_X]);
    }
    VN_TRY(vn_check_grid(input->samples, own->sites.extent, error));

    vn_layout_link(&own->layout, &rulebook->input->layout, &own->pool);
    const size_t reached = occupied_lines(input) * window->kernel[VN_Z] * window->kernel[VN_Y];
    VN_TRY(vn_sites_take_tables(&own->sites, reached, &own->pool, error));
    vn_sites_dilate(input, own->layout.site_link, &own->sites);

    rulebook->output = own;
    rulebook->link = own->layout.site_link;
    rulebook->region_link = own->layout.region_link;
    return vn_check_rows(own->sites.rows + vn_background_rows(own), error);
}

/* Whether the window leads from one grid to the other. */
static bool leads(const vn_sites *from, const vn_window *window, const vn_sites *to)
{
    bool fits = from->samples == to->samples;
    for (size_t axis = 0; axis < VN_AXES; axis++)
        fits &= vn_window_extent(window, axis, from->extent[axis]) == to->extent[axis];
    return fits;
}

static vn_status link_inverse(vn_rulebook *rulebook, vn_window window, const vn_sparse_sites *target, vn_error *error)
{
    if (vn_background_rows(target))
        return VN_FAIL(error, VN_BAD_INPUT, "the target of an inverse rulebook may have no background");
    if (!leads(&target->sites, &window, &rulebook->input->sites))
        return VN_FAIL(error, VN_BAD_INPUT, "the window to invert does not lead from the target's grid to the input's");

    window.transposed = true;
    return link_to(rulebook, &window, target, error);
}

static bool has_sites_of(const vn_sites *wide, const vn_sites *narrow)
{
    uint64_t missing = 0;
    for (size_t line = 0; line < vn_line_count(narrow); line++) {
        for (size_t i = 0; !vn_line_is_empty(narrow, line) && i < vn_words_per_line(narrow); i++) {
            uint64_t held = vn_line_is_empty(wide, line) ? 0 : vn_word_at(wide, line, i).active;
            missing |= vn_word_at(narrow, line, i).active & ~held;
        }
    }
    return !missing;
}

/* Whether each of the fine regions lies within one of the coarse. */
static bool divides(const vn_regions *fine, const vn_regions *coarse, const size_t extent[VN_AXES])
{
    bool within = fine->grid.rows || !coarse->grid.rows;
    for (size_t axis = 0; within && coarse->grid.rows && axis < VN_AXES; axis++) {
        for (size_t at = 0; at < extent[axis]; at++) {
            uint32_t first = fine->members[axis][fine->first_member[axis][fine->region_of[axis][at]]];
            within &= coarse->region_of[axis][at] == coarse->region_of[axis][first];
        }
    }
    return within;
}

static vn_status link_sum(vn_rulebook *rulebook, const vn_window *window, const vn_sparse_sites *target,
                          vn_error *error)
{
    const vn_sparse_sites *input = rulebook->input;
    if (!vn_window_equals(window, &VN_POINTWISE) || !leads(&input->sites, window, &target->sites))
        return VN_FAIL(error, VN_BAD_INPUT, "a sum has no window, and its terms have the same samples and grid");
    if (!has_sites_of(&target->sites, &input->sites) ||
        !divides(&target->layout.regions, &input->layout.regions, input->sites.extent))
        return VN_FAIL(
            error, VN_BAD_INPUT,
            "one term of a sum has sites or a background that the other cannot hold; add them as dense tensors");

    if (vn_background_rows(target))
        rulebook->region_link = vn_link_within(&input->layout.regions, &target->layout.regions, &rulebook->own.pool);
    return link_to(rulebook, window, target, error);
}

static vn_status link_sites(vn_rulebook *rulebook, const vn_rulebook_options *options, vn_error *error)
{
    const vn_rulebook_kind kind = options->kind;
    vn_window window;
    VN_TRY(read_window(options, &window, error));
    if (vn_background_rows(rulebook->input) && kind != VN_SPARSE_EXACT && kind != VN_SPARSE_SUM)
        return VN_FAIL(error, VN_BAD_INPUT, "the input has a background, which only exact layers take");
    if (options->transposed && kind != VN_SPARSE_REGULAR && kind != VN_SPARSE_EXACT)
        return VN_FAIL(error, VN_BAD_INPUT, "only a regular or an exact rulebook may be transposed");
    if (!options->target == (kind == VN_SPARSE_INVERSE || kind == VN_SPARSE_SUM))
        return VN_FAIL(error, VN_BAD_INPUT, "an inverse rulebook and a sum's need a target, and no other takes one");

    switch (kind) {
    case VN_SPARSE_SUBMANIFOLD:
        return link_submanifold(rulebook, window, error);
    case VN_SPARSE_REGULAR:
    case VN_SPARSE_EXACT:
        return link_reached(rulebook, &window, error);
    case VN_SPARSE_INVERSE:
        return link_inverse(rulebook, window, options->target, error);
    case VN_SPARSE_SUM:
        return link_sum(rulebook, &window, options->target, error);
    }
    return VN_FAIL(error, VN_BAD_INPUT, "%d is no kind of rulebook", (int)kind);
}

/* They are found from the side that has fewer rows. An exact layer's sites lie so close that a search costs little
 * beside the products, and its list would be large. */
static vn_status list_pairs(const vn_device *device, vn_rulebook *rulebook, vn_error *error)
{
    const vn_pairing forward = {&rulebook->input->sites, &rulebook->output->sites, .axes = rulebook->link->forward};
    const vn_pairing backward = {forward.output, forward.input, .axes = rulebook->link->backward};
    const bool backwards = backward.output->rows < forward.output->rows;
    if (vn_background_rows(rulebook->output) || vn_pairing_taps(&forward) > MOST_LISTED_TAPS)
        return VN_OK;

    vn_pair_list list;
    VN_TRY(vn_pairs_list(device, backwards ? backward : forward, &rulebook->own.pool, &list, error));
    rulebook->listed = backwards ? vn_pair_list_reversed(list) : list;
    return device->kernels->check(device->kernels, error);
}

vn_status vn_rulebook_create(const vn_sparse_context *context, const vn_sparse_sites *input,
                             const vn_rulebook_options *options, vn_rulebook **rulebook, const vn_sparse_sites **output,
                             vn_error *error)
{
    VN_ENTER(error, rulebook);
    *rulebook = NULL;
    VN_REQUIRE(error, input, options, output);
    VN_TRY(VN_CHECK_RESERVED(options, error));
    vn_device device;
    VN_TRY(vn_open_context(context, &device, error));

    vn_rulebook *made = vn_allocate(1, sizeof *made, error);
    if (!made)
        return VN_NO_MEMORY;
    made->kind = options->kind;
    made->input = input;

    vn_status status = link_sites(made, options, error);
    if (status == VN_OK)
        status = list_pairs(&device, made, error);
    if (status != VN_OK) {
        vn_rulebook_free(made);
        return status;
    }
    *rulebook = made;
    *output = made->output;
    return VN_OK;
}

void vn_rulebook_free(vn_rulebook *rulebook)
{
    if (rulebook)
        vn_pool_free(&rulebook->own.pool);
    free(rulebook);
}

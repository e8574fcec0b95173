/* The Hungarian method by shortest augmenting paths (Jonker and Volgenant). Rows join one at a time. Each searches for
 * the cheapest chain of displaced rows that ends at a free column, or with a row that does without. */
#include "voxelnet/detect/matching.h"

#include <math.h>

typedef struct vn_matching_column {
    double price;    /* the dual variable, which keeps the search's steps from being negative */
    double cost;     /* of the pair that it is in */
    double distance; /* of the cheapest chain to it; infinite outside a search */
    size_t last_row; /* of that chain */
    double last_cost;
    bool settled;
} column;

typedef struct {
    size_t reached, settled; /* counts of columns */
    double distance;         /* of the cheapest whole chain so far, */
    size_t end_row;          /* in which this row is left without a column */
} search;

size_t vn_rank(vn_choice *ranking, size_t count, size_t capacity, vn_choice choice)
{
    if (count == capacity && choice.cost >= ranking[count - 1].cost)
        return count;

    count = vn_min(count + 1, capacity);
    size_t at = count - 1;
    for (; at > 0 && ranking[at - 1].cost > choice.cost; at--)
        ranking[at] = ranking[at - 1];
    ranking[at] = choice;
    return count;
}

vn_matching vn_matching_take(vn_pool *pool, size_t size)
{
    return (vn_matching){.rows = vn_pool_take(pool, size, sizeof(vn_shortlist)),
                         .column_of = vn_pool_take(pool, size, sizeof(size_t)),
                         .row_of = vn_pool_take(pool, size, sizeof(size_t)),
                         .columns = vn_pool_take(pool, size, sizeof(column)),
                         .reached = vn_pool_take(pool, size, sizeof(size_t))};
}

/* Extends the chain that has displaced `row`, at a cost so far of `distance`. */
static void extend(vn_matching *matching, search *found, size_t row, double distance)
{
    if (distance < found->distance) {
        found->distance = distance;
        found->end_row = row;
    }

    const vn_shortlist *list = &matching->rows[row];
    for (const vn_choice *choice = list->choices; choice < list->choices + list->count; choice++) {
        column *next = &matching->columns[choice->index];
        double further = distance + choice->cost + next->price;
        if (next->settled || further >= next->distance)
            continue;

        if (isinf(next->distance))
            matching->reached[found->reached++] = choice->index;
        next->distance = further;
        next->last_row = row;
        next->last_cost = choice->cost;
    }
}

/* Settles the nearest column. VN_UNMATCHED if none can lead to a cheaper chain than the one that is known. */
static size_t settle_nearest(vn_matching *matching, search *found)
{
    size_t *nearest = NULL;
    double least = found->distance;
    for (size_t i = found->settled; i < found->reached; i++) {
        if (matching->columns[matching->reached[i]].distance < least) {
            nearest = &matching->reached[i];
            least = matching->columns[*nearest].distance;
        }
    }
    if (!nearest)
        return VN_UNMATCHED;

    size_t index = *nearest;
    *nearest = matching->reached[found->settled];
    matching->reached[found->settled++] = index;
    matching->columns[index].settled = true;
    return index;
}

/* Gives each column of the chain that ends at `index` to the row that reached it. */
static void augment(vn_matching *matching, size_t index)
{
    while (index != VN_UNMATCHED) {
        column *taken = &matching->columns[index];
        size_t given_up = matching->column_of[taken->last_row];
        matching->column_of[taken->last_row] = index;
        matching->row_of[index] = taken->last_row;
        taken->cost = taken->last_cost;
        index = given_up;
    }
}

static void add_row(vn_matching *matching, size_t row)
{
    search found = {.distance = INFINITY};
    matching->column_of[row] = VN_UNMATCHED;
    extend(matching, &found, row, 0);

    size_t end = settle_nearest(matching, &found);
    while (end != VN_UNMATCHED && matching->row_of[end] != VN_UNMATCHED) {
        const column *held = &matching->columns[end];
        extend(matching, &found, matching->row_of[end], held->distance - held->cost - held->price);
        end = settle_nearest(matching, &found);
    }

    if (end == VN_UNMATCHED) {
        end = matching->column_of[found.end_row];
        matching->column_of[found.end_row] = VN_UNMATCHED;
    } else {
        found.distance = matching->columns[end].distance;
    }
    augment(matching, end);

    for (size_t i = 0; i < found.reached; i++) {
        column *met = &matching->columns[matching->reached[i]];
        if (met->settled)
            met->price += found.distance - met->distance;
        met->distance = INFINITY;
        met->settled = false;
    }
}

void vn_matching_solve(vn_matching *matching, size_t row_count, size_t column_count)
{
    for (size_t i = 0; i < column_count; i++) {
        matching->columns[i] = (column){.distance = INFINITY};
        matching->row_of[i] = VN_UNMATCHED;
    }
    for (size_t row = 0; row < row_count; row++)
        add_row(matching, row);
}

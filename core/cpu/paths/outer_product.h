/* A weight gradient's product, whose depth runs through listed rows where they lie. It adds in product.h's order. */

VN_INLINE void add_outer_block(const vn_outer_product *product, size_t first, size_t strip, size_t rows, size_t strips)
{
    const size_t vectors = strips * STRIP_VECTORS;
    const vn_listed_rows a = product->a;
    const vn_listed_rows b = product->b;
    vector sums[MOST_ROWS][BLOCK_VECTORS];
    VN_UNROLLED
    for (size_t row = 0; row < rows; row++) {
        VN_UNROLLED
        for (size_t i = 0; i < vectors; i++)
            sums[row][i] = (vector){0};
    }

    for (size_t k = 0; k < product->depth; k++) {
        const float *a_row = a.data + a.stride * a.rows[k] + first;
        const float *b_row = b.data + b.stride * b.rows[k] + strip * VN_STRIP;
        __builtin_prefetch(a_row + VN_STRIP);
        vector columns[BLOCK_VECTORS];
        VN_UNROLLED
        for (size_t i = 0; i < vectors; i++)
            columns[i] = load(b_row + i * LANES);
        VN_UNROLLED
        for (size_t row = 0; row < rows; row++) {
            vector element = broadcast(&a_row[row]);
            VN_UNROLLED
            for (size_t i = 0; i < vectors; i++)
                sums[row][i] = multiply_add(element, columns[i], sums[row][i]);
        }
    }

    VN_UNROLLED
    for (size_t row = 0; row < rows; row++) {
        float *c = product->c.data + (first + row) * product->c.stride + strip * VN_STRIP;
        VN_UNROLLED
        for (size_t i = 0; i < vectors; i++)
            store(c + i * LANES, sums[row][i] + load(c + i * LANES));
    }
}

VN_INLINE void add_outer_strips(const vn_outer_product product, size_t strip, size_t strips)
{
    const size_t rows = vn_min((size_t)BLOCK_ROWS * BLOCK_STRIPS / strips, MOST_ROWS);
    const size_t fewer = vn_min(rows - 1, 4);
    size_t first = 0;
    for (; first + rows <= product.count && (first + 2 * fewer != product.count || rows == 2 * fewer); first += rows)
        add_outer_block(&product, first, strip, rows, strips);
    for (; first + fewer <= product.count; first += fewer)
        add_outer_block(&product, first, strip, fewer, strips);
    for (; first < product.count; first++)
        add_outer_block(&product, first, strip, 1, strips);
}

static void add_outer_product(const vn_outer_product *product)
{
    const size_t strips = product->width / VN_STRIP;
    for (size_t strip = 0, width = 0; strip < strips; strip += width) {
        width = next_block_width(strips - strip);
        if (BLOCK_STRIPS == 1 || width == BLOCK_STRIPS)
            add_outer_strips(*product, strip, BLOCK_STRIPS);
        else if (width == 3)
            add_outer_strips(*product, strip, vn_min(3, BLOCK_STRIPS));
        else if (width == 2)
            add_outer_strips(*product, strip, vn_min(2, BLOCK_STRIPS));
        else
            add_outer_strips(*product, strip, 1);
    }
}

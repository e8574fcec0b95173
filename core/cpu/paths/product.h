/* The matrix product, a block of C at a time, in registers.
 *
 * The file that includes this defines `vector`, of LANES floats; broadcast(x) and multiply_add(a, b, sum); and the
 * block's size, BLOCK_ROWS by BLOCK_STRIPS. */

enum {
    STRIP_VECTORS = VN_STRIP / LANES,
    BLOCK_VECTORS = BLOCK_STRIPS * STRIP_VECTORS,
    MOST_ROWS = 8, /* of a narrower block. Each needs a general register */
};

VN_INLINE vector load(const float *from)
{
    vector values;
    memcpy(&values, from, sizeof values);
    return values;
}

VN_INLINE void store(float *to, vector values)
{
    memcpy(to, &values, sizeof values);
}

/* Rows past the product's last repeat it, and so store the same numbers again. */
VN_INLINE void multiply_block(const vn_product *product, size_t first, size_t strip, size_t rows, size_t strips)
{
    const size_t vectors = strips * STRIP_VECTORS;
    const float *a[MOST_ROWS];
    vector sums[MOST_ROWS][BLOCK_VECTORS];
    VN_UNROLLED
    for (size_t row = 0; row < rows; row++) {
        a[row] = vn_listed_row(product->a, vn_min(first + row, product->count - 1));
        VN_UNROLLED
        for (size_t i = 0; i < vectors; i++)
            sums[row][i] = (vector){0};
    }

    float *c[MOST_ROWS];
    VN_UNROLLED
    for (size_t row = 0; row < rows; row++) {
        c[row] = vn_listed_row(product->c, vn_min(first + row, product->count - 1)) + strip * VN_STRIP;
        VN_UNROLLED
        for (size_t i = 0; i < strips; i++)
            __builtin_prefetch(c[row] + i * VN_STRIP, 1);
    }
    if (product->a.rows) {
        for (size_t row = first + rows; row < vn_min(first + 2 * rows, product->count); row++)
            for (size_t k = 0; k < product->depth; k += VN_STRIP)
                __builtin_prefetch(vn_listed_row(product->a, row) + k, 0, 2);
    }

    const vn_strips b = product->b;
    const size_t a_step = product->a_step;
    const float *b_row = b.data + strip * b.strip_step;
    /* The next strips are often in no nearer cache than the third. Blocks take turns to ask for them. */
    const size_t ahead = (strips + first / rows % strips) * b.strip_step;
    for (size_t k = 0, end = product->depth * a_step; k != end; k += a_step, b_row += b.row_step) {
        __builtin_prefetch(b_row + ahead, 0, 2);
        vector columns[BLOCK_VECTORS];
        VN_UNROLLED
        for (size_t i = 0; i < vectors; i++)
            columns[i] = load(b_row + i / STRIP_VECTORS * b.strip_step + i % STRIP_VECTORS * LANES);
        VN_UNROLLED
        for (size_t row = 0; row < rows; row++) {
            vector element = broadcast(&a[row][k]);
            VN_UNROLLED
            for (size_t i = 0; i < vectors; i++)
                sums[row][i] = multiply_add(element, columns[i], sums[row][i]);
        }
    }

    if (product->accumulate) {
        VN_UNROLLED
        for (size_t row = 0; row < rows; row++) {
            VN_UNROLLED
            for (size_t i = 0; i < vectors; i++)
                sums[row][i] += load(c[row] + i * LANES);
        }
    }
    VN_UNROLLED
    for (size_t row = 0; row < rows; row++) {
        VN_UNROLLED
        for (size_t i = 0; i < vectors; i++)
            store(c[row] + i * LANES, sums[row][i]);
    }
}

/* These strips of B stay in the first cache while A's rows pass by. The product is a copy, which no store to C can
 * change. The last rows go in shorter blocks, where those repeat fewer. */
VN_INLINE void multiply_strips(const vn_product product, size_t strip, size_t strips)
{
    const size_t rows = vn_min((size_t)BLOCK_ROWS * BLOCK_STRIPS / strips, MOST_ROWS);
    const size_t fewer = vn_min(rows - 1, 4);
    for (size_t first = 0; first < product.count;) {
        size_t left = product.count - first;
        if (left <= fewer || (left > rows && left <= 2 * fewer)) {
            multiply_block(&product, first, strip, fewer, strips);
            first += fewer;
        } else {
            multiply_block(&product, first, strip, rows, strips);
            first += rows;
        }
    }
}

/* Each width is a function of its own, so that its loop has all of the registers. */

static __attribute__((noinline)) void multiply_widest(const vn_product *product, size_t strip)
{
    multiply_strips(*product, strip, BLOCK_STRIPS);
}

static __attribute__((noinline)) void multiply_three(const vn_product *product, size_t strip)
{
    multiply_strips(*product, strip, vn_min(3, BLOCK_STRIPS));
}

static __attribute__((noinline)) void multiply_two(const vn_product *product, size_t strip)
{
    multiply_strips(*product, strip, vn_min(2, BLOCK_STRIPS));
}

static __attribute__((noinline)) void multiply_one(const vn_product *product, size_t strip)
{
    multiply_strips(*product, strip, 1);
}

/* The strips that are left go in as few blocks as they can, of about equal widths. */
VN_INLINE size_t next_block_width(size_t strips)
{
    return vn_divide_up(strips, vn_divide_up(strips, BLOCK_STRIPS));
}

static void multiply(const vn_product *product)
{
    const size_t strips = vn_divide_up(product->width, VN_STRIP);
    for (size_t strip = 0, width = 0; strip < strips; strip += width) {
        width = next_block_width(strips - strip);
        if (BLOCK_STRIPS == 1 || width == BLOCK_STRIPS)
            multiply_widest(product, strip);
        else if (width == 3)
            multiply_three(product, strip);
        else if (width == 2)
            multiply_two(product, strip);
        else
            multiply_one(product, strip);
    }
}

/* For tests of the point cloud readers: files built in memory, and assertions on what is read from them. */
#ifndef VN_TESTS_CLOUDS_H
#define VN_TESTS_CLOUDS_H

#include "core/memory.h"
#include "core/random.h"
#include "datasets/points/record.h"
#include "tests/support/testing.h"

enum {
    SAMPLE_POINTS = 40
};

/* A file, and what it should be read as. */
typedef struct {
    const char *name;
    char data[1 << 14];
    size_t size;
    vn_point points[SAMPLE_POINTS];
    size_t count;
    bool has_intensity;
} cloud_file;

void put_bytes(cloud_file *file, const void *data, size_t size);
void put_text(cloud_file *file, const char *format, ...) VN_PRINTF(2);
void put_number(cloud_file *file, vn_scalar type, double value);

/* `type` and `shape` are Python's literals. */
void put_npy_header(cloud_file *file, int version, const char *type, bool fortran_order, const char *shape);

/* Any type of number but the half float. */
vn_scalar random_type(vn_random *random, bool big_endian);

/* A value that both the type and a float hold exactly. */
double random_value(vn_random *random, vn_scalar type);

/* A table of x, y, z, perhaps intensity, and other columns, in a random order and of random types. */
typedef struct {
    size_t width;
    const char *names[6];
    vn_scalar types[6];
    double values[SAMPLE_POINTS][6];
} random_table;

/* Also starts `file`, empty, with the points that the table holds. */
random_table random_table_for(cloud_file *file, const char *name, vn_random *random, bool big_endian);
void put_rows(cloud_file *file, const random_table *table, const char *separator, const char *line_end);
void put_records(cloud_file *file, const random_table *table);

/* The file gives its points, and one notice that holds `notice`, or none if that is NULL. */
void assert_reads(const cloud_file *file, const char *notice);
void assert_refused(const cloud_file *file, const char *words);
void assert_text_refused(const char *name, const char *text, const char *words);

/* Cut anywhere after its first byte and before byte `end`, the file is refused as cut short. */
void assert_cuts_are_noticed(const cloud_file *file, size_t end);

/* Loads the file from disk with each allocation failing in turn, and returns their number. */
size_t fail_each_allocation(const cloud_file *file);

static inline vn_point point_of(const double *values)
{
    return (vn_point){(float)values[0], (float)values[1], (float)values[2], (float)values[3]};
}

#endif

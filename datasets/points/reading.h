/* The parser of each format, and the steps that they share. */
#ifndef VN_DATASETS_READING_H
#define VN_DATASETS_READING_H

#include "datasets/points/record.h"
#include "datasets/table.h"

/* One file, of at least a byte, on its way into an empty scan. After a failure the caller frees the scan. */
typedef struct {
    const char *name;
    const vn_bytes *bytes;
    const vn_reporter *reporter;
    vn_scan *scan;
    const vn_scan_options *options;
    const char *extras; /* the options' extra_features */
} vn_reading;

vn_status vn_parse_kitti_bin(const vn_reading *reading, vn_error *error);
vn_status vn_parse_nuscenes_bin(const vn_reading *reading, vn_error *error);
vn_status vn_parse_pcd(const vn_reading *reading, vn_error *error);
vn_status vn_parse_ply(const vn_reading *reading, vn_error *error);
vn_status vn_parse_npy(const vn_reading *reading, vn_error *error);
vn_status vn_parse_las(const vn_reading *reading, vn_error *error);
vn_status vn_parse_table(const vn_reading *reading, vn_error *error);

/* Whether there is the memory for the file, so many points, and `more` bytes. */
vn_status vn_reading_afford(const vn_reading *reading, size_t count, size_t more, vn_error *error);

/* Allocates the points, unless `count` is past the limit, or past `room`: the most that the file could hold. */
vn_status vn_reading_allocate(const vn_reading *reading, const vn_record *layout, size_t count, size_t room,
                              vn_error *error);

/* Allocates and decodes `count` binary records that start at `data`, within the file. */
vn_status vn_reading_decode(const vn_reading *reading, const vn_record *layout, size_t count, const char *data,
                            vn_order order, vn_error *error);

/* Whether it is no place on earth: a time stamp, or the bytes of another type. */
bool vn_is_wild(double coordinate);

/* For points that were read from columns with no names. Fails if most are wild. */
vn_status vn_reading_check_guess(const vn_reading *reading, const char *remedy, vn_error *error);

/* Says that the file holds less than its header promises. */
vn_status vn_reading_cut_short(const vn_reading *reading, vn_error *error);

/* Gives a notice if the text goes on after the rows that its header promises. */
void vn_reading_note_surplus(const vn_reading *reading, vn_text *text);

/* Moves to the next line, which must be whole, and takes its first word. */
vn_status vn_header_next_line(vn_text *text, vn_field *keyword, vn_error *error);

/* Passes on how reading a row went. If it failed, and the text ends within that row, the message says so. */
vn_status vn_row_status(const vn_text *text, vn_status status, vn_error *error);

#endif

#include <ctype.h>
#include <lzf.h>

#include "tests/support/clouds.h"

static const vn_scalar uint32 = {'u', 4, false};

typedef enum {
    ASCII,
    BINARY,
    COMPRESSED,
    ENCODINGS
} encoding;

static void put_compressed(cloud_file *file, const cloud_file *columns)
{
    char packed[sizeof columns->data];
    unsigned size = lzf_compress(columns->data, (unsigned)columns->size, packed, sizeof packed);
    put_number(file, uint32, size);
    put_number(file, uint32, (double)columns->size);
    put_bytes(file, packed, size);
}

static void put_header(cloud_file *file, const random_table *table, encoding data)
{
    put_text(file, "# .PCD v0.7, of a test\nVERSION 0.7\nFIELDS");
    for (size_t i = 0; i < table->width; i++)
        put_text(file, " %s", table->names[i]);
    put_text(file, "\nSIZE");
    for (size_t i = 0; i < table->width; i++)
        put_text(file, " %zu", table->types[i].size);
    put_text(file, "\nTYPE");
    for (size_t i = 0; i < table->width; i++)
        put_text(file, " %c", toupper(table->types[i].kind));
    put_text(file, "\nWIDTH 1\nHEIGHT %zu\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS %zu\nDATA %s\n", file->count, file->count,
             (const char *[]){"ascii", "binary", "binary_compressed"}[data]);
}

static cloud_file random_pcd(uint64_t seed, encoding data)
{
    cloud_file file;
    vn_random random = vn_random_stream(seed, "pcd", 0);
    random_table table = random_table_for(&file, "a.pcd", &random, false);
    put_header(&file, &table, data);
    if (data == ASCII)
        put_rows(&file, &table, " ", seed % 2 ? "\n" : "\r\n");
    if (data == BINARY)
        put_records(&file, &table);
    if (data == COMPRESSED && file.count) {
        cloud_file columns = {0};
        for (size_t i = 0; i < table.width * file.count; i++)
            put_number(&columns, table.types[i / file.count], table.values[i % file.count][i / file.count]);
        put_compressed(&file, &columns);
    }
    return file;
}

TEST(any_fields_come_back_from_each_encoding)
{
    for (uint64_t seed = 0; seed < 600; seed++) {
        cloud_file file = random_pcd(seed, (encoding)(seed % ENCODINGS));
        assert_reads(&file, NULL);
    }
}

TEST(bytes_after_binary_data_are_ignored)
{
    for (encoding data = BINARY; data < ENCODINGS; data++) {
        cloud_file file = random_pcd(1, data);
        put_bytes(&file, (char[100]){0}, 100);
        assert_reads(&file, NULL);
    }
}

TEST(a_file_cut_at_any_byte_says_so)
{
    for (uint64_t seed = 0; seed < 12; seed++) {
        cloud_file file = random_pcd(seed, (encoding)(seed % ENCODINGS));
        size_t end = file.size;
        while (seed % ENCODINGS == ASCII && file.data[end - 1] != ' ')
            end--; /* a cut within the last number leaves another number */
        assert_cuts_are_noticed(&file, end);
    }
}

static cloud_file padded_pcd(const char *data)
{
    cloud_file file = {.name = "a.pcd", .points = {{1, 2, 3, 4}}, .count = 1, .has_intensity = true};
    put_text(&file,
             "FIELDS x _ y _ z _ intensity\nSIZE 1 1 1 4 1 1 1\nTYPE U U U U U U U\nCOUNT 1 2 1 0 1 1 1\nPOINTS "
             "1\nDATA %s\n",
             data);
    return file;
}

TEST(padding_takes_up_columns_and_bytes_unless_compression_left_it_out)
{
    cloud_file file = padded_pcd("ascii\n1 9 9 2 3 9 4");
    assert_reads(&file, NULL);

    const cloud_file records[] = {{.data = {1, 9, 9, 2, 3, 9, 4}, .size = 7}, {.data = {1, 2, 3, 4}, .size = 4}};
    file = padded_pcd("binary");
    put_bytes(&file, records[0].data, records[0].size);
    assert_reads(&file, NULL);

    for (size_t i = 0; i < VN_COUNT(records); i++) {
        file = padded_pcd("binary_compressed");
        put_compressed(&file, &records[i]);
        assert_reads(&file, NULL);
    }
}

TEST(old_and_hand_edited_headers_are_read)
{
    cloud_file file = {.name = "a.PCD", .points = {{1, 2, 3, 0}}, .count = 1};
    put_text(&file, "\xEF\xBB\xBF"
                    "columns\tX\tY\tZ\r\n\r\nwidth 1\r\ndata ASCII\r\n\r\n1\t2\t3");
    assert_reads(&file, NULL);

    put_text(&file, "\n4 5 6\n");
    assert_reads(&file, "line 7 and any after it are left out");

    file.size = 0;
    put_text(&file, "FIELDS x y z\nWIDTH 5\nPOINTS 1\nDATA ascii\n1 2 3\n");
    assert_reads(&file, "is not POINTS 1");
}

TEST(a_fault_is_named_with_its_line)
{
    const char *cases[][2] = {
        {"<html>\n", "line 1: \"<html>\" is no keyword"},
        {"FIELDS x y\nPOINTS 0\nDATA ascii\n", "no field named z"},
        {"FIELDS x y z X\nPOINTS 0\nDATA ascii\n", "two fields for x"},
        {"FIELDS x y z\nSIZE 4 4\nPOINTS 0\nDATA ascii\n", "line 2: SIZE has 2 values, but FIELDS has 3"},
        {"FIELDS x y z\nSIZE 4 4 3\nPOINTS 0\nDATA ascii\n", "z is not stored as a float or an integer"},
        {"FIELDS x y z\nTYPE F F Q\nPOINTS 0\nDATA ascii\n", "line 2: the type \"Q\""},
        {"FIELDS x y z\nDATA ascii\n", "neither POINTS nor WIDTH"},
        {"FIELDS x y z\nPOINTS\nDATA ascii\n", "line 2: a value is missing"},
        {"FIELDS x y z\nPOINTS 0\nDATA zip\n", "line 3: DATA is \"zip\""},
        {"FIELDS x y z\nPOINTS 1\nDATA ascii\n1 2 3 4\n", "line 4: has 4 values"},
        {"FIELDS x y z\nPOINTS 1\nDATA ascii\n1 b 3\n", "line 4: \"b\" is not a number"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++)
        assert_text_refused("a.pcd", cases[i][0], cases[i][1]);
}

TEST(sizes_that_cannot_be_are_refused)
{
    assert_text_refused("a.pcd", "FIELDS x y z\nPOINTS 16777217\nDATA binary\n", "limit of 16777216");
    assert_text_refused("a.pcd", "FIELDS x y z\nWIDTH 4294967296\nHEIGHT 4294967296\nDATA ascii\n",
                        "limit of 16777216");
    assert_text_refused("a.pcd", "FIELDS _ x y z\nCOUNT 4611686018427387904 1 1 1\nPOINTS 1\nDATA binary\n123456789012",
                        "cut short");

    const struct {
        double full_size;
        const char *words;
    } blocks[] = {{4e9, "limit of 1024 MiB"}, {5, "damaged"}, {7, "damaged"}};
    for (size_t i = 0; i < VN_COUNT(blocks); i++) {
        cloud_file file = padded_pcd("binary_compressed");
        put_number(&file, uint32, 2);
        put_number(&file, uint32, blocks[i].full_size);
        put_text(&file, "\xFF\xFF");
        assert_refused(&file, blocks[i].words);
    }
}

TEST(a_failed_allocation_leaves_nothing_behind)
{
    for (encoding data = ASCII; data < ENCODINGS; data++) {
        cloud_file file = random_pcd(1, data);
        assert_int_equal(fail_each_allocation(&file), data == COMPRESSED ? 3 : 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_fields_come_back_from_each_encoding),
        cmocka_unit_test(bytes_after_binary_data_are_ignored),
        cmocka_unit_test(a_file_cut_at_any_byte_says_so),
        cmocka_unit_test(padding_takes_up_columns_and_bytes_unless_compression_left_it_out),
        cmocka_unit_test(old_and_hand_edited_headers_are_read),
        cmocka_unit_test(a_fault_is_named_with_its_line),
        cmocka_unit_test(sizes_that_cannot_be_are_refused),
        cmocka_unit_test(a_failed_allocation_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Delimited text. The first five bytes choose the options. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 5)
        return 0;
    pbd_read_options options = {
        .header = (pbd_choice)(data[0] % 3),
        .labels = (pbd_choice)(data[0] / 3 % 3),
        .quotes = (pbd_choice)(data[0] / 9 % 3),
        .comment = (const char *[]){NULL, NULL, "none", "//"}[data[0] / 27 % 4],
        .sep = "\0\0\0\0,;\t "[data[1] % 8],
        .decimal = "\0\0.,"[data[1] / 8 % 4],
        .na = (const char *[]){NULL, NULL, "?", "-9,\"a,b\""}[data[4] % 4],
        .rows = (const char *[]){NULL, NULL, "2-", "2-3"}[data[4] / 4 % 4],
        .label_column = (const char *[]){NULL, NULL, NULL, "1", "2", "a"}[data[4] / 16 % 6],
        .skip = data[2] % 8 == 7,
        .encoding = data[2] == 255 ? "utf-16" : NULL};
    read_as_file(data + 5, size - 5, options, data[3]);
    return 0;
}

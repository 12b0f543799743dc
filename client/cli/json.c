#include "json.h"

#include "array/array.h"
#include "formats/table/labels.h"
#include "formats/text/digits.h"

#include <inttypes.h>
#include <stdio.h>

const pbd_option pbd_json_options[] = {
    {"json", NULL, "Print one JSON value, for scripts", 0},
    {0},
};

static cJSON *integer(int64_t value)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    return cJSON_CreateRaw(digits);
}

void pbd_json_add_integer(cJSON *object, const char *key, int64_t value)
{
    cJSON_AddItemToObject(object, key, integer(value));
}

void pbd_json_add_number(cJSON *object, const char *key, double finite)
{
    char digits[PBD_MOST_DIGITS];
    *pbd_print_digits(digits, PBD_F64, &finite) = '\0';
    cJSON_AddRawToObject(object, key, digits);
}

cJSON *pbd_json_dataset(const pbd_dataset *dataset)
{
    const pbd_array *array = &dataset->array;
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "name", dataset->name);
    cJSON *shape = cJSON_AddArrayToObject(object, "shape");
    for (int d = 0; d < array->ndim; d++)
        cJSON_AddItemToArray(shape, integer(array->dims[d].length));
    cJSON_AddStringToObject(object, "type", pbd_type_name(array->type));
    cJSON_AddStringToObject(object, "order", array->order == PBD_ROW_MAJOR ? "C" : "F");
    cJSON *parts = cJSON_AddArrayToObject(object, "parts");
    int64_t stored = 0;
    for (int p = 0; p < dataset->part_count; p++) {
        cJSON *part = cJSON_CreateObject();
        pbd_json_add_integer(part, "rank", dataset->parts[p].rank);
        cJSON_AddStringToObject(part, "storage", dataset->parts[p].storage);
        pbd_json_add_integer(part, "stored", dataset->parts[p].stored);
        cJSON_AddItemToArray(parts, part);
        stored += dataset->parts[p].stored;
    }
    pbd_json_add_integer(object, "stored", stored);
    pbd_json_add_integer(object, "bytes", dataset->bytes);
    return object;
}

void pbd_json_print(cJSON *value)
{
    char *text = cJSON_PrintUnformatted(value);
    /* cJSON passes any bytes on, and a path or a message may hold some that JSON may not. */
    if (text)
        pbd_mend_utf8(text);
    puts(text ? text : "null");
    cJSON_free(text);
    cJSON_Delete(value);
}

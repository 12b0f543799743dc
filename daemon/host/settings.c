/* A table gives each key its parser and its field. The JSON is kept, with paths made absolute, so
 * that it can be handed to the ranks. */
#include "host/settings.h"

#include "base/arithmetic.h"
#include "base/nearest.h"
#include "base/size.h"
#include "json/object.h"

#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SECONDS = 366 * 24 * 3600, LONGEST_STEP_MS = 10000, LONGEST_FILE = 64 * PBD_KIB };

/* Each checks a value and stores it in its field. `base` is where relative paths start. */
typedef bool setting_reader(cJSON *value, const char *base, void *field, pbd_error *err);

static bool read_whole(const cJSON *value, int most, int64_t *field, pbd_error *err)
{
    char *rest = "";
    double number =
        cJSON_IsString(value) ? strtod(value->valuestring, &rest) : cJSON_GetNumberValue(value);
    if (*rest || !(number >= 1 && number <= most) || number != floor(number))
        return pbd_fail(err, PBD_USAGE, "must be a whole number from 1 to %d", most);
    *field = (int64_t)number;
    return true;
}

static bool read_size(cJSON *value, const char *base, void *field, pbd_error *err)
{
    (void)base;
    int64_t *size = field;
    double number = cJSON_GetNumberValue(value);
    *size = number > 0 && number < 0x1p63 ? (int64_t)number : 0;
    if (cJSON_IsString(value) && !pbd_size_parse(value->valuestring, size, err))
        return false;
    return *size >= PBD_MIB ||
           pbd_fail(err, PBD_USAGE, "must be a size of 1M or more, such as \"8G\"");
}

static bool read_flag(cJSON *value, const char *base, void *field, pbd_error *err)
{
    (void)base;
    *(bool *)field = cJSON_IsTrue(value);
    return cJSON_IsBool(value) || pbd_fail(err, PBD_USAGE, "must be true or false");
}

static bool read_text(cJSON *value, const char *base, void *field, pbd_error *err)
{
    (void)base;
    *(const char **)field = cJSON_GetStringValue(value);
    return cJSON_IsString(value) || pbd_fail(err, PBD_USAGE, "must be a string");
}

static bool read_path(cJSON *value, const char *base, void *field, pbd_error *err)
{
    if (!read_text(value, base, field, err))
        return false;
    char joined[2 * PATH_MAX], resolved[PATH_MAX];
    const char *path = value->valuestring;
    snprintf(joined, sizeof joined, "%s/%s", *path == '/' ? "" : base, path);
    if (!realpath(joined, resolved))
        return pbd_fail(err, PBD_USAGE, "%s: %m", path);
    *(const char **)field = cJSON_SetValuestring(value, resolved);
    return true;
}

static bool read_paths(cJSON *value, const char *base, void *field, pbd_error *err)
{
    if (!cJSON_IsArray(value))
        return pbd_fail(err, PBD_USAGE, "must be a list of directories");
    *(const cJSON **)field = value;
    for (cJSON *path = value->child; path; path = path->next)
        if (!read_path(path, base, &(const char *){NULL}, err))
            return false;
    return true;
}

static const struct {
    const char *key;
    setting_reader *read; /* NULL for a whole number from 1 to `most` */
    size_t field;
    int most;
} known[] = {
    {"workers", NULL, offsetof(pbd_settings, workers), PBD_MOST_WORKERS},
    {"memory", read_size, .field = offsetof(pbd_settings, memory)},
    {"hostfile", read_path, .field = offsetof(pbd_settings, hostfile)},
    {"listen", read_text, .field = offsetof(pbd_settings, listen)},
    {"bind_address", read_text, .field = offsetof(pbd_settings, bind_address)},
    {"token_file", read_path, .field = offsetof(pbd_settings, token_file)},
    {"certificate_file", read_path, .field = offsetof(pbd_settings, certificate_file)},
    {"metrics", read_text, .field = offsetof(pbd_settings, metrics)},
    {"plugin_dir", read_path, .field = offsetof(pbd_settings, plugin_dir)},
    {"data_dirs", read_paths, .field = offsetof(pbd_settings, data_dirs)},
    {"data_dirs_writable", read_flag, .field = offsetof(pbd_settings, data_dirs_writable)},
    {"step_milliseconds", NULL, offsetof(pbd_settings, step_milliseconds), LONGEST_STEP_MS},
    {"hang_seconds", NULL, offsetof(pbd_settings, hang_seconds), MOST_SECONDS},
    {"drain_seconds", NULL, offsetof(pbd_settings, drain_seconds), MOST_SECONDS},
    {"result_seconds", NULL, offsetof(pbd_settings, result_seconds), MOST_SECONDS},
};

/* Takes `value` over. */
static bool set(pbd_settings *settings, const char *key, cJSON *value, const char *base,
                pbd_error *err)
{
    if (!settings->json)
        settings->json = cJSON_CreateObject();
    cJSON_DeleteItemFromObjectCaseSensitive(settings->json, key);
    cJSON_AddItemToObject(settings->json, key, value);
    pbd_nearest search = {.typed = key};
    for (size_t i = 0; i < PBD_COUNT(known); i++) {
        void *field = (char *)settings + known[i].field;
        if (strcmp(key, known[i].key) == 0)
            return (known[i].read ? known[i].read(value, base, field, err)
                                  : read_whole(value, known[i].most, field, err)) ||
                   pbd_fail_at(err, "\"%s\"", key);
        pbd_nearest_offer(&search, known[i].key);
    }
    if (search.best)
        return pbd_fail(err, PBD_USAGE, "unknown setting \"%s\": did you mean \"%s\"?", key,
                        search.best);
    return pbd_fail(err, PBD_USAGE, "unknown setting \"%s\"", key);
}

/* Takes `object` over. */
static bool set_all(pbd_settings *settings, cJSON *object, const char *base, pbd_error *err)
{
    bool ok = object != NULL;
    if (!ok)
        err->code = PBD_USAGE;
    for (const cJSON *item = ok ? object->child : NULL; ok && item; item = item->next)
        ok = set(settings, item->string, cJSON_Duplicate(item, true), base, err);
    cJSON_Delete(object);
    return ok;
}

bool pbd_settings_parse(pbd_settings *settings, const char *json, pbd_error *err)
{
    return set_all(settings, pbd_json_parse(json, strlen(json), err), ".", err);
}

bool pbd_settings_read(pbd_settings *settings, const char *path, pbd_error *err)
{
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%s", path);
    return set_all(settings, pbd_json_read(path, LONGEST_FILE, err), dirname(directory), err) ||
           pbd_fail_at(err, "%s", path);
}

bool pbd_settings_set(pbd_settings *settings, const char *key, const char *text, pbd_error *err)
{
    return set(settings, key, cJSON_CreateString(text), ".", err);
}

void pbd_settings_free(pbd_settings *settings)
{
    cJSON_Delete(settings->json);
    *settings = (pbd_settings){0};
}

/* Groups in a table may be names, so those are numbered here. Other files hold numbers. */
#include "input/groups.h"

#include "base/memory.h"
#include "formats/detection.h"
#include "formats/hdf5/reader.h"
#include "formats/table/groups.h"
#include "input/annotation.h"
#include "input/input.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool read_array(pbd_group_column *groups, const char *path, const char *member,
                       pbd_error *err)
{
    pbd_reader *reader =
        pbd_reader_open(path, &(pbd_read_options){.member = member, .are_fixed = true}, err);
    const bool ok = reader && pbd_array_copy(&groups->array, pbd_reader_array(reader), err) &&
                    (groups->elements = pbd_new(pbd_array_bytes(&groups->array), 1, err)) &&
                    pbd_reader_read(reader, groups->elements, pbd_array_count(&groups->array), err);
    pbd_reader_close(reader);
    return ok;
}

/* Its only array; or else the one that --member names, or the clusters that a verb has written. */
static bool read_archive(pbd_group_column *groups, const char *path, pbd_command *command,
                         pbd_error *err)
{
    const char *member = pbd_command_option(command, "member");
    pbd_reader *only =
        pbd_reader_open(path, &(pbd_read_options){.are_fixed = true}, &(pbd_error){0});
    const char *chosen = only ? NULL : member ? member : "clusters";
    pbd_reader_close(only);
    return read_array(groups, path, chosen, err);
}

/* In an .h5ad, NAME and obs/NAME are a column of obs. NULL for X or any other path. */
static const char *column_of_obs(const char *path, const char *column)
{
    const char *extension = strrchr(path, '.');
    if (!column || !extension || strcasecmp(extension, ".h5ad") != 0 || strcmp(column, "X") == 0)
        return NULL;
    const char *name = strncmp(column, "obs/", 4) == 0 ? column + 4 : column;
    return strchr(name, '/') ? NULL : name;
}

static bool read_file(pbd_group_column *groups, const char *path, const char *column,
                      bool allows_missing, pbd_command *command, pbd_error *err)
{
    const char *encoding = pbd_command_option(command, "encoding");
    pbd_source source;
    const pbd_format *format = pbd_source_open(&source, path, 0, NULL, err)
                                   ? pbd_format_of_input(&source, path, err)
                                   : NULL;
    const bool ok =
        format &&
        (!format->sep || (pbd_source_as_text(&source, encoding, err) &&
                          pbd_table_read_groups(groups, &source, column, allows_missing, err)));
    pbd_source_close(&source);
    if (!ok)
        return pbd_fail_in(strcmp(path, "-") == 0 ? "standard input" : path, err);
    if (format->is_archive && !column)
        return read_archive(groups, path, command, err);
    const char *annotation = column_of_obs(path, column);
    if (annotation && format->decoder == &pbd_hdf5_decoder)
        return pbd_input_annotation(groups, path, annotation, allows_missing, err);
    return format->sep || read_array(groups, path, column, err);
}

bool pbd_input_group_column(pbd_group_column *groups, const char *operand, bool allows_missing,
                            pbd_command *command, pbd_error *err)
{
    char *path = strdup(operand);
    if (!path)
        return pbd_fail(err, PBD_NO_MEMORY, "out of memory");
    char *column = access(path, F_OK) == 0 ? NULL : strrchr(path, ':');
    if (column)
        *column++ = '\0';
    const bool ok = read_file(groups, path, column, allows_missing, command, err);
    free(path);
    return ok;
}

pbd_dataset *pbd_input_groups(pbd_command *command, const char *operand, int64_t points,
                              pbd_error *err)
{
    /* They are kept to the end, since a pipe can be read only once and a verb may start over. */
    static pbd_group_column groups;
    static const char *kept;
    if (operand[0] == '@')
        return pbd_input_open(command, operand, err);
    if (operand != kept) {
        pbd_group_column_free(&groups);
        groups = (pbd_group_column){0};
        if (!pbd_input_group_column(&groups, operand, false, command, err))
            return NULL;
        kept = operand;
    }
    if (groups.guessed_header && groups.array.dims[0].length == points - 1) {
        pbd_error_set(err, PBD_INVALID,
                      "%s has %" PRId64 " groups for %" PRId64
                      " points, if its first row is a header: add the group that it lacks, or else "
                      "a header",
                      operand, points - 1, points);
        return NULL;
    }
    pbd_client *client = pbd_command_client(command, err);
    return client ? pbd_borrow(client, &groups.array, groups.elements, err) : NULL;
}

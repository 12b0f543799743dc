/* Keeps a list of the files that are open, and gives those that are LIBSVM the same columns. */
#include "input/files.h"

#include "base/memory.h"
#include "terminal/progress.h"

#include <stdlib.h>

pbd_reader *pbd_input_file(const char *path, const pbd_read_options *options, pbd_error *err)
{
    static struct opened {
        const char *path;
        pbd_reader *reader;
        struct opened *next;
    } * all;
    for (const struct opened *file = all; file; file = file->next)
        if (file->path == path && file->reader) {
            pbd_reader_seek(file->reader, 0);
            return file->reader;
        }
    struct opened *file = pbd_new(1, sizeof *file, err);
    if (!file)
        return NULL;
    *file = (struct opened){path, pbd_reader_open(path, options, err), all};
    all = file;
    pbd_progress_bar_whole();
    return file->reader;
}

/* The array that word `index` of the command names, among its operands and then its options; or
 * NULL. */
static const char *array_named(const pbd_command *command, int index)
{
    if (index < command->operand_count)
        return command->verb->operand_sets ? NULL : command->operands[index];
    const pbd_given_option *given = &command->given[index - command->operand_count];
    return given->is_array ? given->value : NULL;
}

static bool align_all(const pbd_command *command, const pbd_read_options *options, pbd_error *err)
{
    int words = command->operand_count + command->given_count, count = 0;
    pbd_reader **readers = (pbd_reader **)pbd_new(words, sizeof *readers, err);
    bool ok = readers != NULL;
    for (int i = 0; ok && i < words; i++) {
        const char *path = array_named(command, i);
        if (path && *path != '@' && (ok = (readers[count] = pbd_input_file(path, options, err))))
            count += pbd_reader_needs_aligning(readers[count]);
    }
    ok = ok && (count < 2 || pbd_readers_align(readers, count, err));
    free((void *)readers);
    return ok;
}

pbd_reader *pbd_input_file_among(const pbd_command *command, const char *path,
                                 const pbd_read_options *options, pbd_error *err)
{
    pbd_reader *reader = pbd_input_file(path, options, err);
    if (!reader || !pbd_reader_needs_aligning(reader) || options->columns)
        return reader;
    return align_all(command, options, err) ? reader : NULL;
}

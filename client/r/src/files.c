/* Files on their way to the workers' readers. */
#include "glue.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const char *path_of(SEXP path)
{
    return Rf_translateChar(STRING_ELT(path, 0));
}

static bool fail_to_read(const char *cause, pbd_error *err)
{
    err->code = PBD_INVALID;
    snprintf(err->message, sizeof err->message, "cannot read it: %s", cause);
    return false;
}

static SEXP decimal_text(uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, number);
    return Rf_mkChar(text);
}

SEXP identify_file(SEXP path)
{
    struct stat status;
    if (stat(path_of(path), &status) != 0 ||
        !(S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && status.st_size > 0)))
        return R_NilValue;
    SEXP identity = PROTECT(Rf_allocVector(STRSXP, 2));
    SET_STRING_ELT(identity, 0, decimal_text(status.st_dev));
    SET_STRING_ELT(identity, 1, decimal_text(status.st_ino));
    UNPROTECT(1);
    return identity;
}

typedef struct {
    FILE *file;
    int64_t left; /* bytes */
} file_source;

static bool read_words(void *state, void *elements, int64_t count, pbd_error *err)
{
    file_source *self = state;
    size_t room = (size_t)count * sizeof(int32_t);
    size_t size = (size_t)self->left < room ? (size_t)self->left : room;
    memset((char *)elements + size, 0, room - size);
    self->left -= (int64_t)size;
    return fread(elements, 1, size, self->file) == size ||
           fail_to_read(ferror(self->file) ? strerror(errno) : "it shrank meanwhile", err);
}

SEXP put_file(SEXP connection, SEXP path, SEXP size)
{
    pbd_error err;
    pbd_client *client = client_of(connection);
    SEXP handle = PROTECT(new_handle(R_NilValue));
    file_source from = {.left = (int64_t)Rf_asReal(size)};
    const int64_t word = sizeof(int32_t);
    pbd_array words = {PBD_I32, .ndim = 1, .dims = {{.length = (from.left + word - 1) / word}}};
    pbd_dataset *dataset = NULL;
    if ((from.file = fopen(path_of(path), "rb"))) {
        dataset = pbd_put_stream(client, &words, read_words, &from, NULL, &err);
        fclose(from.file);
    } else {
        fail_to_read(strerror(errno), &err);
    }
    fill(handle, dataset, &err);
    UNPROTECT(1);
    return handle;
}

/* What the readers of tables of samples share. Such a table may hold only names, so the numbers
 * cannot show its layout, and each reader finds the separator by its own rule. */
#pragma once

#include "formats/table/sample.h"

/* A scanner of the whole table, by the dialect of the sample. Free the sample and the scanner's
 * buffer even if this fails. */
bool pbd_names_scan(pbd_scanner *scanner, pbd_sample *sample, const pbd_source *source,
                    pbd_dialect *dialect, pbd_error *err);

/* QIIME's header starts with "#SampleID", like a comment. Says whether the record is such a header,
 * and if so takes its mark off. */
bool pbd_names_unmark_header(pbd_record *record);

bool pbd_names_check_width(int64_t cells, int64_t width, pbd_error *err);

/* In a list whose names are each closed by a NUL. */
static inline const char *pbd_next_name(const char *name)
{
    return name + strlen(name) + 1;
}

/* Numbers the names of such a list from 0, in the order of their bytes. */
bool pbd_names_number(const char *names, int64_t count, int64_t *numbers, pbd_error *err);

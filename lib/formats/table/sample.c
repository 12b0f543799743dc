/* The sample is first cut into records without knowing the separator. Each candidate is then scored
 * by how many bytes it turns into numbers, and the cells of each row are counted by kind. */
#include "formats/table/sample.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/bytes/parallel.h"
#include "formats/table/ambiguity.h"
#include "formats/table/labels.h"
#include "formats/text/digits.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { TRIAL_ROWS = 16 };

/* Sees how lines end, in the first piece that holds an end. Pieces overlap, so that a return is
 * seen with the byte after it. */
static bool inspect_start(const pbd_source *source, pbd_dialect *dialect, pbd_error *err)
{
    char piece[64 * PBD_KIB];
    const int64_t end = pbd_min(source->size, PBD_LONGEST_RECORD);
    dialect->newline = '\n';
    for (int64_t at = 0; at < end && dialect->newline == '\n'; at += (int64_t)sizeof piece - 1) {
        size_t size = (size_t)pbd_min(source->size - at, sizeof piece);
        if (!pbd_source_read(source, at, piece, (int64_t)size, err))
            return false;
        if (memchr(piece, '\0', size))
            return pbd_fail(err, PBD_INVALID,
                            "it is neither .npy nor UTF-8 text: if it is text, name its encoding, "
                            "as in --encoding utf-16");
        if (memchr(piece, '\n', size))
            break;
        if (memchr(piece, '\r', size - 1))
            dialect->newline = '\r';
    }
    return true;
}

/* Excel's "sep=;", perhaps in quotes. */
static char declared_separator(const pbd_record *record)
{
    const char *text = record->text + (record->text < record->end && *record->text == '"');
    return record->end - text >= 5 && strncasecmp(text, "sep=", 4) == 0 && pbd_may_separate(text[4])
               ? text[4]
               : 0;
}

static bool keep(pbd_sample *sample, pbd_record record, pbd_error *err)
{
    size_t size = (size_t)(record.end - record.text);
    char *text = pbd_new((int64_t)size + 1, 1, err);
    if (!text)
        return false;
    record.end = mempcpy(text, record.text, size);
    record.text = text;
    sample->records[sample->record_count++] = (pbd_sampled_row){.record = record};
    return true;
}

static void drop_last(pbd_sample *sample)
{
    free((char *)sample->records[--sample->record_count].record.text);
}

static pbd_record_kind classify_with(const pbd_sample *sample, const pbd_record *record, char sep)
{
    pbd_dialect dialect = sample->dialect;
    dialect.sep = sep;
    return pbd_classify_record(record, &dialect);
}

static bool is_surely_comment(const pbd_sample *sample, const pbd_record *record)
{
    for (const char *sep = ",;|\t "; *sep; sep++)
        if (classify_with(sample, record, *sep) != PBD_COMMENT)
            return false;
    return true;
}

/* QIIME's header starts with "#SampleID", and comments may stand between it and the rows. */
static bool starts_with_ids(const pbd_sampled_row *comment)
{
    const char *text = comment->record.text;
    size_t length = strcspn(text, "\t,;|");
    return text[length] && pbd_names_ids((pbd_cell){text, text + length, 0});
}

/* Of a run of comments, it keeps the one that may be the header. */
static bool collect(pbd_sample *sample, pbd_scanner *scanner, int64_t skip, pbd_error *err)
{
    bool after_comment = false;
    int64_t bytes = 0;
    while (!pbd_scanner_done(scanner) && sample->record_count < PBD_SAMPLE_RECORDS &&
           (sample->record_count < PBD_FEWEST_RECORDS || bytes < PBD_SAMPLE_BYTES)) {
        pbd_record record;
        if (!pbd_scan_record(scanner, &record, err))
            return false;
        if (record.line == 1 && declared_separator(&record)) {
            if (!sample->dialect.sep)
                sample->dialect.sep = declared_separator(&record);
        } else if (record.line > skip && classify_with(sample, &record, ' ') != PBD_BLANK) {
            if (!sample->record_count) {
                sample->offset = record.offset;
                sample->line = record.line;
            }
            bool is_comment = is_surely_comment(sample, &record);
            if (is_comment && after_comment) {
                if (starts_with_ids(&sample->records[sample->record_count - 1]))
                    continue;
                drop_last(sample);
            }
            after_comment = is_comment;
            bytes += is_comment ? 0 : record.end - record.text;
            /* The scanner holds up to twice as much again. */
            if (!pbd_source_claim(scanner->source, is_comment ? 0 : 3 * (record.end - record.text),
                                  err) ||
                !keep(sample, record, err))
                return false;
        }
    }
    sample->is_wide = bytes >= PBD_SAMPLE_BYTES;
    return true;
}

static bool scan(pbd_sample *sample, const pbd_source *source, int64_t skip, pbd_error *err)
{
    while (sample->record_count > 0)
        drop_last(sample);
    pbd_scanner scanner = {source, &sample->dialect, .limit = source->size, .line = 1};
    bool ok = collect(sample, &scanner, skip, err);
    pbd_buffer_free(scanner.buffer);
    return ok;
}

/* How well a separator explains the last rows of the sample, which are the least likely titles. */
typedef struct {
    char sep;
    int64_t digits;      /* bytes in the cells that are numbers or missing */
    int64_t stray_texts; /* other cells of their rows, but for labels */
    int64_t clumps;      /* cells that are a number, a blank and more */
    bool leaves_tabs;    /* inside cells */
} separator_score;

static bool starts_with_number(pbd_cell cell)
{
    double value;
    const char *stop = pbd_parse_digits(cell.text, cell.end, PBD_F64, &value);
    return stop && stop < cell.end && *stop == ' ' && !cell.escape;
}

static separator_score try_separator(const pbd_sample *sample, char sep)
{
    separator_score result = {.sep = sep};
    pbd_dialect dialect = sample->dialect;
    dialect.sep = sep;
    int64_t bytes = 0;
    for (int r = sample->record_count - 1, rows = 0;
         r >= 0 && rows < TRIAL_ROWS && bytes < PBD_SAMPLE_BYTES; r--) {
        const pbd_record *record = &sample->records[r].record;
        if (pbd_classify_record(record, &dialect) == PBD_COMMENT)
            continue;
        rows++;
        bytes += record->end - record->text;

        int64_t cells = 0, digits = 0, texts = 0;
        bool cuts_quote = false;
        for (const char *cursor = record->text; cursor; cells++) {
            pbd_cell cell = pbd_next_cell(&cursor, record->end, &dialect);
            pbd_cell_kind kind = pbd_kind_of(cell, &dialect);
            if (kind <= PBD_NUMBER)
                digits += cell.end - cell.text;
            else
                texts += cells > 0;
            cuts_quote |=
                !dialect.is_unquoted && !cell.escape && kind == PBD_TEXT && *cell.text == '"';
            result.leaves_tabs |= !cell.escape && pbd_cell_has(cell, '\t');
            result.stray_texts += kind == PBD_NUMERAL;
            result.clumps += kind > PBD_NUMBER && starts_with_number(cell);
        }
        result.digits += (cells > 1 || sep == ' ') && !cuts_quote ? digits : 0;
        result.stray_texts += digits ? texts : 0;
    }
    return result;
}

static bool occurs(const pbd_sample *sample, char wanted)
{
    for (int r = 0; r < sample->record_count; r++)
        if (strchr(sample->records[r].record.text, wanted))
            return true;
    return false;
}

static char choose_separator(const pbd_sample *sample, char decimal)
{
    separator_score best = {.sep = ' '};
    for (const char *sep = decimal == ',' ? "\t;|" : "\t;|,"; *sep; sep++) {
        separator_score next = occurs(sample, *sep) ? try_separator(sample, *sep) : best;
        /* Cells hold the other separators, as in "1;1;1", but never a tab. */
        best = next.digits > best.digits && !(best.sep == '\t' && next.leaves_tabs) ? next : best;
    }
    if (best.sep == ' ' || best.clumps == 0)
        return best.sep;
    /* Blanks also stand inside labels, so they win only where they alone explain everything. */
    separator_score blanks = try_separator(sample, ' ');
    return blanks.digits > best.digits && blanks.stray_texts == 0 ? ' ' : best.sep;
}

void pbd_row_profile(pbd_sampled_row *row, const pbd_dialect *dialect)
{
    for (const char *cursor = row->record.text; cursor;) {
        pbd_cell cell = pbd_next_cell(&cursor, row->record.end, dialect);
        pbd_cell_kind kind = pbd_kind_of(cell, dialect);
        if (row->cells++ == 0) {
            row->first = cell;
            row->first_kind = kind;
        }
        row->used = kind == PBD_EMPTY ? row->used : row->cells;
        row->filled += kind != PBD_EMPTY;
        row->numbers += kind == PBD_NUMBER || kind == PBD_NUMERAL;
        row->logicals += pbd_cell_is(cell, "true") || pbd_cell_is(cell, "false");
        row->texts += kind == PBD_TEXT;
    }
}

static void gather_rows(pbd_sample *sample)
{
    const pbd_sampled_row *comment = NULL;
    for (pbd_sampled_row *next = sample->records; next < sample->records + sample->record_count;
         next++) {
        pbd_record_kind kind = pbd_classify_record(&next->record, &sample->dialect);
        if (kind == PBD_COMMENT) {
            const char *mark = sample->dialect.comment ? sample->dialect.comment : "#";
            char *start = strstr(next->record.text, mark);
            memset(start, ' ', strspn(start, mark));
            pbd_row_profile(next, &sample->dialect);
            comment = comment && starts_with_ids(comment) ? comment : next;
        } else if (kind == PBD_ROW || kind == PBD_HASH_ROW) {
            *sample->end++ = (pbd_sampled_row){.record = next->record, .comment = comment};
            comment = NULL;
        }
    }
}

/* A spreadsheet's table need not start in its first column. */
static int64_t measure_indent(const pbd_sample *sample)
{
    const char sep[] = {sample->dialect.sep, '\0'};
    int64_t indent = sample->end - sample->rows > 1 && *sep != ' ' ? INT64_MAX : 0;
    for (const pbd_sampled_row *row = sample->rows; row < sample->end; row++)
        indent = pbd_min(indent, (int64_t)strspn(row->record.text, sep));
    return indent;
}

static bool profile_row(void *arg, int64_t index, void *workspace, pbd_error *err)
{
    (void)workspace, (void)err;
    const pbd_sample *sample = arg;
    pbd_sampled_row row = sample->rows[index];
    row.record.text += sample->dialect.indent;
    pbd_row_profile(&row, &sample->dialect);
    sample->rows[index] = row;
    return true;
}

bool pbd_sample_take(pbd_sample *sample, const pbd_source *source, const pbd_read_options *options,
                     pbd_error *err)
{
    const char *comment = options->comment;
    *sample = (pbd_sample){
        .dialect = {.sep = options->sep,
                    .is_unquoted = options->quotes == PBD_NO,
                    .rounds = options->rounds,
                    .na = options->na,
                    .comment = comment && strcmp(comment, "none") == 0 ? "" : comment}};
    if (!(sample->records = pbd_new(2 * PBD_SAMPLE_RECORDS, sizeof *sample->records, err)))
        return false;
    sample->rows = sample->end = sample->records + PBD_SAMPLE_RECORDS;
    if (!inspect_start(source, &sample->dialect, err) || !scan(sample, source, options->skip, err))
        return false;
    if (!sample->dialect.sep) {
        sample->dialect.sep = choose_separator(sample, options->decimal);
        /* Only the separator tells which quotes open a cell. */
        if (occurs(sample, sample->dialect.newline) && !scan(sample, source, options->skip, err))
            return false;
    }
    for (int r = 0; !options->quotes && r < sample->record_count; r++)
        if (!pbd_check_quotes(&sample->records[r].record, &sample->dialect, r == 0, err))
            return false;
    gather_rows(sample);
    sample->dialect.indent = measure_indent(sample);
    bool are_long = sample->rows < sample->end &&
                    sample->rows->record.end - sample->rows->record.text > PBD_SAMPLE_BYTES;
    for (int64_t row = 0; !are_long && row < sample->end - sample->rows; row++)
        profile_row(sample, row, NULL, err);
    return !are_long || pbd_parallel_for(&(pbd_parallel_loop){.run = profile_row}, sample,
                                         sample->end - sample->rows, err);
}

void pbd_sample_free(pbd_sample *sample)
{
    while (sample->record_count > 0)
        drop_last(sample);
    free(sample->records);
}

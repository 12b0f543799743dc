/* The count is speculative. Threads count the rows of fixed chunks of the file, on the assumption
 * that each chunk starts a record, and the counts are merged in order. A chunk is counted again at
 * that point if a quoted cell ran on into it, or if a message needs the number of a line. */
#include "formats/table/row_index.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/bytes/parallel.h"
#include "formats/table/ambiguity.h"
#include "formats/text/lines.h"

#include <assert.h>
#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    pbd_text_lines lines;
    pbd_row_block block;
    pbd_row_summary found;
    int64_t end, end_line; /* where counting stopped */
    bool is_counted, has_long_integers;
} counted_chunk;

typedef struct {
    pbd_row_index *index;
    const pbd_source *source;
    const pbd_table_layout *layout;
    int64_t offset, line; /* of the first record that the index lacks */
    int64_t begin;        /* of the first chunk */
    pbd_source chunks;    /* the source, up to the end of the last */
} row_indexer;

/* Whether the record is what pandas, R or a spreadsheet writes for a row of missing values. */
static bool may_be_missing(const pbd_table_layout *layout, const pbd_record *record,
                           pbd_record_kind kind)
{
    if ((kind != PBD_BLANK && kind != PBD_ONLY_SEPARATORS) || record->offset < layout->top_offset)
        return false;
    return pbd_count_cells(record, &layout->dialect) >= layout->dialect.indent + layout->width;
}

bool pbd_is_row(const pbd_table_layout *layout, const pbd_record *record, pbd_record_kind kind)
{
    if (kind == PBD_ROW || (kind == PBD_HASH_ROW && layout->starts_with_text))
        return record->offset >= layout->body_offset;
    return layout->keeps_empty == PBD_YES && may_be_missing(layout, record, kind);
}

/* Where rows have labels, a row of missing values has one too. */
static void skip_record(pbd_row_summary *found, const pbd_table_layout *layout,
                        const pbd_record *record, pbd_record_kind kind)
{
    found->empty_rows += kind == PBD_ONLY_SEPARATORS && record->offset >= layout->top_offset;
    if (!found->ambiguous_line && !layout->keeps_empty && !pbd_has_labels(layout) &&
        may_be_missing(layout, record, kind))
        found->ambiguous_line = record->line;
}

static bool take_label(pbd_row_summary *found, const pbd_table_layout *layout, pbd_record record,
                       pbd_error *err)
{
    const pbd_dialect *dialect = &layout->dialect;
    record.text += pbd_min(dialect->indent, record.end - record.text);
    pbd_cell label = layout->label_column ? pbd_cell_at(&record, dialect, layout->label_column)
                                          : pbd_next_cell(&record.text, record.end, dialect);
    found->last_line = record.line;
    found->quoted = (found->quoted & 1) << 1 | (label.escape != 0);
    found->ends_in_label = record.text && pbd_classify_record(&record, dialect) != PBD_ROW;
    return pbd_label_from_cell(&found->labels, record.offset ? label : pbd_edge_label(label),
                               err) ||
           pbd_fail_at(err, "line %" PRId64, record.line);
}

static void reset(counted_chunk *part, int64_t ambiguous_line)
{
    part->block = (pbd_row_block){0};
    part->found = (pbd_row_summary){.labels = part->found.labels, .ambiguous_line = ambiguous_line};
    part->found.labels.size = 0;
}

/* Copies text up to a separator, a quote or a byte that is not printable ASCII, and returns that
 * place. It tests eight bytes at once in a word (SWAR), and so copies up to 7 more. */
static const char *copy_simple_text(char *to, const char *text, char sep)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    for (uint64_t word;; text += sizeof word, to += sizeof word) {
        memcpy(&word, text, sizeof word);
        memcpy(to, &word, sizeof word);
        uint64_t stops = (word | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
                          ((word ^ ones * (uint8_t)sep) - ones)) &
                         ones << 7;
        if (stops)
            return text + __builtin_ctzll(stops) / 8;
    }
}

/* A fast path: takes the next lines for as long as each is a label that needs no unescaping,
 * followed by a value and no quote. `labels` has room for the scanner's text. */
static void count_simple_rows(counted_chunk *part, pbd_scanner *scanner)
{
    const char sep = scanner->dialect->sep, newline = scanner->dialect->newline;
    const char *line = scanner->next, *end = scanner->end, *quote = scanner->quote;
    pbd_row_summary *found = &part->found;
    char *to = found->labels.text + found->labels.size;
    int64_t rows = 0;
    for (const char *stop; (stop = memchr(line, newline, (size_t)(end - line))); line = stop + 1) {
        bool is_quoted = *line == '"' && !scanner->dialect->is_unquoted;
        const char *label = line + is_quoted, *label_end = copy_simple_text(to, label, sep);
        const char *after = label_end + is_quoted;
        if (*label <= '\'' || label_end == label || label_end[-1] == ' ' ||
            (is_quoted && *label_end != '"') || *after != sep || after[1] <= '#' || after[1] == sep)
            break;
        const char *next_quote = is_quoted ? memchr(after, '"', (size_t)(end - after)) : quote;
        if (next_quote && next_quote < stop)
            break;
        quote = next_quote ? next_quote : end;
        to += label_end - label;
        *to++ = '\0';
        found->quoted = (found->quoted & 1) << 1 | is_quoted;
        rows++;
    }
    if (!rows)
        return;
    found->labels.size = (size_t)(to - found->labels.text);
    found->ends_in_label = false;
    found->last_line = scanner->line + rows - 1;
    scanner->offset += line - scanner->next;
    scanner->line += rows;
    scanner->next = line;
    scanner->quote = quote;
    part->block.rows += rows;
    part->block.end = scanner->offset;
    part->block.lines = scanner->line - part->block.line;
}

/* Whether a line that starts with a letter or a digit is sure to be no comment. */
static bool has_usual_comments(const pbd_dialect *dialect)
{
    return !dialect->comment || (unsigned char)*dialect->comment <= '%';
}

/* Counts the records that start before `end`. */
static bool count_records(counted_chunk *part, const pbd_table_layout *layout, pbd_scanner *scanner,
                          int64_t end, pbd_error *err)
{
    pbd_row_block *block = &part->block;
    /* Only a chunk's lines, which are scanned without a source, are padded for reading words. */
    bool may_be_simple = layout->label_column == 0 && has_usual_comments(&layout->dialect) &&
                         !scanner->source && !layout->dialect.indent && layout->dialect.sep != ' ';
    if (may_be_simple &&
        !pbd_text_reserve(&part->found.labels, (size_t)part->lines.size + PBD_TEXT_PADDING, err))
        return false;
    for (pbd_record record; scanner->offset < end;) {
        if (!pbd_scan_record(scanner, &record, err))
            return false;
        pbd_record_kind kind = pbd_classify_record(&record, &layout->dialect);
        if (scanner->line > record.line + 1 && !layout->trusts_quotes &&
            !pbd_check_quotes(&record, &layout->dialect, false, err))
            return false;
        if (!pbd_is_row(layout, &record, kind)) {
            bool is_comment =
                kind == PBD_COMMENT || (kind == PBD_HASH_ROW && !layout->starts_with_text);
            if (is_comment && !pbd_check_comment(&record, layout, err))
                return false;
            skip_record(&part->found, layout, &record, kind);
            continue;
        }
        if (part->found.ambiguous_line)
            return pbd_ask_about_empty_row(part->found.ambiguous_line, err);
        if (block->rows++ == 0)
            *block = (pbd_row_block){record.offset, .line = record.line, .rows = 1};
        block->end = scanner->offset;
        block->lines = scanner->line - block->line;
        if (pbd_has_labels(layout) && !take_label(&part->found, layout, record, err))
            return false;
        if (may_be_simple)
            count_simple_rows(part, scanner);
    }
    part->end = scanner->offset;
    part->end_line = scanner->line;
    return true;
}

/* Lines that start like numbers and hold no quote are rows, which can be counted all at once. */
static bool count_plain(counted_chunk *part, const pbd_table_layout *layout,
                        const pbd_scanner *scanner)
{
    const pbd_text_lines *lines = &part->lines;
    if (pbd_has_labels(layout) || !has_usual_comments(&layout->dialect) ||
        lines->offset < layout->body_offset || scanner->quote < scanner->end || !lines->size ||
        *lines->text < '-' || *lines->text > '9')
        return false;
    pbd_line_ends ends = pbd_count_lines(lines->text, lines->size, layout->dialect.newline);
    if (!ends.are_plain)
        return false;
    int64_t rows = ends.count + (scanner->end[-1] != layout->dialect.newline);
    part->block = (pbd_row_block){lines->offset, scanner->limit, 1, rows, .rows = rows};
    part->end = scanner->limit;
    part->end_line = 1 + rows;
    return true;
}

/* Whether the text has an integer that f64 might round. A run of 16 digits covers an aligned word
 * of eight bytes, so only such words are tested. */
static bool has_long_integers(const pbd_text_lines *lines, char decimal)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    const char *end = lines->text + lines->size;
    for (const char *at = lines->text; end - at >= 8; at += 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        if ((word & ones * 0xf0) != ones * '0')
            continue;
        const char *first = at, *last = at;
        while (first > lines->text && isdigit((unsigned char)first[-1]))
            first--;
        while (last < end && isdigit((unsigned char)*last))
            last++;
        if (last - first > DBL_DIG && (first == lines->text || first[-1] != decimal))
            return true;
        at = last - at > 8 ? last - 8 : at;
    }
    return false;
}

static bool count_speculatively(void *arg, int64_t number, void *workspace, pbd_error *err)
{
    const row_indexer *all = arg;
    const pbd_table_layout *layout = all->layout;
    counted_chunk *part = workspace;
    reset(part, 0);
    part->is_counted = pbd_lines_of_chunk(&part->lines, &all->chunks, layout->dialect.newline,
                                          all->begin, number, err);
    part->has_long_integers = part->is_counted && !layout->has_points &&
                              has_long_integers(&part->lines, layout->dialect.decimal);
    if (part->is_counted) {
        pbd_scanner scanner = pbd_lines_scan(&part->lines, &layout->dialect, 1);
        part->is_counted = count_plain(part, layout, &scanner) ||
                           count_records(part, layout, &scanner, scanner.limit, err);
    }
    return true;
}

static bool count_again(const row_indexer *all, counted_chunk *part, int64_t end, pbd_error *err)
{
    pbd_scanner scanner = {all->source, &all->layout->dialect, all->offset, all->source->size,
                           .line = all->line};
    reset(part, all->index->found.ambiguous_line);
    bool ok = count_records(part, all->layout, &scanner, end, err);
    pbd_buffer_free(scanner.buffer);
    return ok;
}

/* Reserves room for all labels, judging by the first chunk, which saves moving them later. */
static bool expect_labels(const row_indexer *all, size_t first, pbd_error *err)
{
    pbd_text *labels = &all->index->found.labels;
    int64_t size = all->chunks.size - all->begin,
            likely = (int64_t)first * 3 / 2 * (size / PBD_TEXT_CHUNK);
    if (!pbd_text_reserve(labels, (size_t)pbd_min(pbd_min(likely, size), PBD_GIB), err))
        return false;
    pbd_prefer_huge_pages(labels->text, labels->capacity);
    return true;
}

void pbd_row_summary_follow(pbd_row_summary *found, const pbd_row_summary *next, int64_t rows)
{
    found->last_line = next->last_line;
    found->ends_in_label = next->ends_in_label;
    found->quoted = next->quoted | (rows == 1 ? (found->quoted & 1) << 1 : 0);
}

/* `lines_before` are those that the part's own numbers leave out. */
static bool append(row_indexer *all, const counted_chunk *part, int64_t lines_before,
                   pbd_error *err)
{
    pbd_row_index *index = all->index;
    pbd_row_summary *found = &index->found;
    all->offset = part->end;
    all->line = lines_before + part->end_line;
    found->empty_rows += part->found.empty_rows;
    found->ambiguous_line = part->found.ambiguous_line;
    if (!part->block.rows)
        return true;
    assert(!index->block_count || index->blocks[index->block_count - 1].end <= part->block.offset);
    pbd_row_block *block = &index->blocks[index->block_count++];
    *block = part->block;
    block->line += lines_before;
    block->row = index->rows;
    index->rows += block->rows;
    pbd_row_summary_follow(found, &part->found, block->rows);
    found->last_line += lines_before;
    const pbd_text *labels = &part->found.labels;
    return pbd_source_claim(all->source, (int64_t)(labels->size + sizeof *block), err) &&
           (index->block_count > 1 || expect_labels(all, labels->size, err)) &&
           pbd_text_append(&found->labels, labels->text, labels->size, err);
}

static bool merge_count(void *arg, int64_t number, void *workspace, pbd_error *err)
{
    row_indexer *all = arg;
    counted_chunk *part = workspace;
    int64_t end = pbd_min(all->begin + (number + 1) * PBD_TEXT_CHUNK, all->chunks.size);
    all->index->found.has_long_integers |= part->has_long_integers;
    if (all->offset >= end)
        return true;
    if (part->is_counted && part->lines.offset == all->offset && !part->found.ambiguous_line &&
        !all->index->found.ambiguous_line)
        return append(all, part, all->line - 1, err);
    return count_again(all, part, end, err) && append(all, part, 0, err);
}

static void clear_chunk(void *workspace)
{
    counted_chunk *part = workspace;
    pbd_lines_free(&part->lines);
    free(part->found.labels.text);
}

bool pbd_index_rows(pbd_row_index *index, const pbd_source *source, const pbd_table_layout *layout,
                    pbd_text_place *place, int64_t limit, pbd_error *err)
{
    static const pbd_parallel_loop counting = {count_speculatively, merge_count,
                                               sizeof(counted_chunk), clear_chunk};
    int64_t chunks = pbd_ceil_div(limit - place->offset, PBD_TEXT_CHUNK);
    row_indexer all = {index, source, layout, place->offset, place->line, place->offset, *source};
    all.chunks.size = limit;
    const bool ok = (index->blocks = pbd_new(chunks, sizeof *index->blocks, err)) &&
                    pbd_parallel_for(&counting, &all, chunks, err);
    *place = (pbd_text_place){all.offset, all.line, place->items + index->rows};
    return ok;
}

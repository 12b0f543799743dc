/* Printing and parsing numbers. */
#include "digests.h"

#include "formats/text/digits.h"
#include "formats/text/numbers.h"

void digest_text(pbd_type type, kind of)
{
    for (int64_t first = 0; first < 20 * PBD_BATCH; first += PBD_BATCH) {
        char room[2 * PBD_TEXT_PADDING + PBD_BATCH * PBD_MOST_DIGITS] = {0};
        char *text = room + PBD_TEXT_PADDING;
        pbd_printed_batch numbers;
        pbd_cell_span cells[PBD_BATCH];
        pbd_print_numbers(&numbers, type, (char *)operands + first * pbd_type_size(type),
                          PBD_BATCH);
        for (int i = 0, at = 0; i < PBD_BATCH; at = cells[i++].end)
            cells[i] =
                (pbd_cell_span){at, (int32_t)(pbd_append_number(text + at, &numbers.at[i]) - text)};
        add_bytes(text, cells[PBD_BATCH - 1].end);
        int left[PBD_BATCH];
        for (int i = pbd_parse_numbers(text, cells, PBD_BATCH, '.', type, results, left); i-- > 0;)
            pbd_parse_digits(text + cells[left[i]].begin, text + cells[left[i]].end, type,
                             (char *)results + left[i] * pbd_type_size(type));
        add(results, type, PBD_BATCH);
    }
    report("text", "printed and parsed", type, of);
}

/* Goes through text by UTF-8 characters, to check it, mend it or escape it. */
#include "formats/text/utf8.h"

#include <stdio.h>

enum { LONGEST_EXCERPT = 40 };

/* The bytes of the UTF-8 character at `text`; 0 if there is none, or it is NUL. */
static int character_size(const char *text, const char *end)
{
    const unsigned char *byte = (const unsigned char *)text;
    if (byte[0] < 0x80)
        return byte[0] != 0;
    int size = byte[0] < 0xc2   ? 0
               : byte[0] < 0xe0 ? 2
               : byte[0] < 0xf0 ? 3
               : byte[0] < 0xf5 ? 4
                                : 0;
    if (size == 0 || size > end - text)
        return 0;
    for (int i = 1; i < size; i++)
        if (byte[i] >> 6 != 2)
            return 0;
    int lowest = byte[0] == 0xe0 ? 0xa0 : byte[0] == 0xf0 ? 0x90 : 0x80;
    int highest = byte[0] == 0xed ? 0x9f : byte[0] == 0xf4 ? 0x8f : 0xbf;
    return byte[1] >= lowest && byte[1] <= highest ? size : 0;
}

bool pbd_check_utf8(pbd_cell cell, pbd_error *err)
{
    int size = 0;
    for (const char *text = cell.text; text < cell.end; text += size)
        if (!(size = (signed char)*text > 0 ? 1 : character_size(text, cell.end)))
            return pbd_fail(err, PBD_INVALID,
                            "%s is not UTF-8 text: name the file's encoding, as in --encoding "
                            "windows-1252 or --encoding utf-16",
                            pbd_quote(cell).text);
    return true;
}

void pbd_mend_utf8(char *text)
{
    for (const char *end = text + strlen(text); text < end; text += character_size(text, end))
        if (!character_size(text, end))
            *text = '?';
}

char *pbd_copy_printable(char *to, const char **text, const char *end)
{
    const unsigned char *byte = (const unsigned char *)*text;
    int size = character_size(*text, end);
    if (size == 0 || byte[0] < ' ' || byte[0] == 0x7f || (byte[0] == 0xc2 && byte[1] < 0xa0)) {
        ++*text;
        return to + sprintf(to, "\\x%02x", byte[0]);
    }
    *text += size;
    return mempcpy(to, byte, (size_t)size);
}

bool pbd_is_printable(pbd_cell cell)
{
    for (char copy[8]; cell.text < cell.end;) {
        const char *start = cell.text, *end = pbd_copy_printable(copy, &cell.text, cell.end);
        if (end - copy != cell.text - start)
            return false;
    }
    return true;
}

pbd_excerpt pbd_quote(pbd_cell cell)
{
    pbd_excerpt shown = {"\""};
    char *to = shown.text + 1;
    for (int i = 0; i < LONGEST_EXCERPT && cell.text < cell.end; i++)
        to = pbd_copy_printable(to, &cell.text, cell.end);
    stpcpy(to, cell.text < cell.end ? "...\"" : "\"");
    return shown;
}

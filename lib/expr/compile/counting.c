/* Sets and counts: unique, match, tabulate and their like. They stand on a sort, a binary search
 * and a tally, and so run on slices and on distributed vectors alike. */
#include "expr/compile/compiler.h"

#include <math.h>

/* (sorted, x): for each x, how many of the sorted values are below it, or at most it; or the
 * position of the first that equals it, and 0 if none does. */
PBD_PRIMITIVE(search)
{
    pbd_value both[] = {pbd_packed(c, a->value), a->next->value};
    const pbd_value count = pbd_length(c, both[0]);
    const pbd_type type = pbd_common_type(c, both[0], both[1], false);
    pbd_cast_all(c, both, 2, type);
    const pbd_value x = both[1], sorted = pbd_padded(c, both[0], INFINITY);
    pbd_value found = x;
    found.mode = PBD_INTEGER;
    found.weak = true;
    found.node = pbd_capacity(c, x) && pbd_capacity(c, sorted)
                     ? pbd_emit(c, (pbd_node){op, PBD_I64, pbd_capacity(c, x),
                                              .operands = {sorted.node, x.node}})
                     : pbd_graph_fill(c->graph, pbd_integer(c, 0).node, pbd_capacity(c, x));
    if (both[0].keep && op == PBD_OP_LOCATE)
        return pbd_choose(c, PBD_OP_WHERE, pbd_binary(c, PBD_OP_AT_MOST, found, count), found,
                          pbd_integer(c, 0));
    return both[0].keep ? pbd_binary(c, PBD_OP_PMIN, found, count) : found;
}

/* (positions, x): how often each position of x occurs. Those outside are left out. */
PBD_PRIMITIVE(tally)
{
    const pbd_value positions = pbd_padded(c, pbd_cast(c, a->value, PBD_I64), 0),
                    x = pbd_packed(c, a->next->value);
    const int64_t length = pbd_capacity(c, x);
    const int node =
        length && pbd_capacity(c, positions)
            ? pbd_emit(c, (pbd_node){op, PBD_I64, length, .operands = {positions.node}})
            : pbd_graph_fill(c->graph, pbd_integer(c, 0).node, length);
    return (pbd_value){node, x.keep, x.count, .mode = PBD_INTEGER};
}

/* (x, otherwise): x if its type is one of integers. */
PBD_PRIMITIVE(integers_or)
{
    const pbd_type type = pbd_type_of(c, a->value);
    return type == PBD_I64 || type == PBD_I32 ? a->value : a->next->value;
}

/* (x, positions), where a position outside gives any value. Integers so stay integers. */
PBD_PRIMITIVE(gather)
{
    const pbd_value positions = pbd_cast(c, a->next->value, PBD_I64);
    pbd_value picked = pbd_pick(c, pbd_packed(c, a->value), positions);
    picked.keep = positions.keep;
    picked.count = positions.count;
    return picked;
}

/* The element before each one, and the first again. */
PBD_PRIMITIVE(previous)
{
    const pbd_value x = pbd_packed(c, a->value);
    const int64_t length = pbd_capacity(c, x);
    pbd_value before =
        length > 1 ? pbd_concat(c, pbd_window(c, x, 0, 1), pbd_window(c, x, 0, length - 1)) : x;
    before.keep = x.keep;
    before.count = x.count;
    return before;
}

PBD_PRIMITIVE(packed)
{
    return pbd_unlabelled(pbd_packed(c, a->value));
}

/* x without some of the elements that repeat an earlier one, which a sort then need not order. */
PBD_PRIMITIVE(thinned)
{
    if (a->value.weak || !pbd_suits_a_stage(c, a->value))
        return a->value;
    pbd_value fewer =
        pbd_stage_result(c, pbd_stage_begin(c, "thin", &(pbd_actual){.value = a->value}));
    fewer.mode = a->value.mode;
    return fewer;
}

/* x %in% table. A few comparisons fuse with the work around them, which a search would not. */
PBD_PRIMITIVE(is_element)
{
    enum { FEW = 8 };
    const pbd_value table = a->next->value;
    if (table.keep || pbd_capacity(c, table) > FEW || pbd_capacity(c, table) == 0)
        return pbd_call_with(c, "is.element", (pbd_actual *)a);
    pbd_value found = pbd_logical(c, false);
    c->built_in++;
    for (int64_t i = 0; i < pbd_capacity(c, table); i++) {
        pbd_actual one = {.value = pbd_window(c, table, i, 1)}, x = {NULL, a->value, &one};
        found = pbd_binary(c, PBD_OP_OR, found, pbd_call_with(c, ".identical", &x));
    }
    c->built_in--;
    return found;
}

const pbd_primitive pbd_counting_primitives[] = {
    {"%in%", 2, is_element, 0},
    {".below", 2, search, PBD_OP_COUNT_BELOW},
    {".at.most", 2, search, PBD_OP_COUNT_AT_MOST},
    {".locate", 2, search, PBD_OP_LOCATE},
    {".thinned", 1, thinned, 0},
    {".tally", 2, tally, PBD_OP_TALLY},
    {".integers.or", 2, integers_or, 0},
    {".gather", 2, gather, 0},
    {".previous", 1, previous, 0},
    {".packed", 1, packed, 0},
    {0},
};

const pbd_builtin pbd_counting_builtins[] = {
    /* As ==, but a missing value equals itself and nothing else. */
    {".identical", "function(a, b) a == b & !is.na(a == b) | is.na(a) & is.na(b)", true},
    /* Whether each element of a sorted vector is the first of its value. */
    {".starts", "function(s) seq_along(s) == 1L | !.identical(s, .previous(s))", false},
    {"duplicated",
     "function(x, fromLast = FALSE) if (fromLast) rev(duplicated(rev(x))) else {"
     "  x <- .packed(x); o <- order(x); .tally(.where(.starts(.gather(x, o)), 0L, o), x) > 0L }",
     false},
    {"anyDuplicated",
     "function(x) { d <- duplicated(x); if (any(d)) .integer(which.max(d)) else 0L }", false},
    {".distinct", "function(x) { s <- sort(.thinned(x), na.last = TRUE); s[.starts(s)] }", false},
    {"unique",
     "function(x, sorted = FALSE) if (sorted) .distinct(x)"
     "  else { x <- .packed(.thinned(x)); x[!duplicated(x)] }",
     false},
    {"unique.matrix",
     "function(x, sorted = FALSE) if (sorted) .distinct(x)"
     "  else .stop('the distinct rows of a matrix are not supported: c(x) gives its elements')",
     false},
    {"duplicated.matrix", "function(x, fromLast = FALSE) unique(x)", false},
    {"table",
     "function(x) { s <- sort(x); first <- .packed(seq_along(s)[.starts(s)]);"
     "  n <- length(first); i <- seq_along(first);"
     "  .where(i == n, length(s) + 1L, .gather(first, pmin(i + 1L, pmax(n, 1L)))) - first }",
     false},
    {"match",
     "function(x, table, nomatch = NA_integer_) { x <- .packed(x); o <- order(table);"
     "  s <- sort(table); at <- .where(is.na(x), length(s) + 1L, .locate(s, x));"
     "  .where(at > 0L & at <= length(table), .gather(o, at), nomatch) }",
     false},
    {"is.element",
     "function(el, table) { s <- sort(table);"
     "  .locate(s, el) > 0L | is.na(el) & length(s) < length(table) }",
     false},
    {"union", "function(x, y) unique(c(x, y))", false},
    {"intersect", "function(x, y) unique(.packed(x)[.packed(x %in% y)])", false},
    {"setdiff", "function(x, y) unique(.packed(x)[!.packed(x %in% y)])", false},
    {"setequal", "function(x, y) all(x %in% y) & all(y %in% x)", false},

    {"tabulate",
     "function(bin, nbins = .max(TRUE, 1L, bin), weights = NULL) {"
     "  bins <- seq_len(.constant(nbins));"
     "  at <- .integer(.where(is.na(bin) | bin < 1L | bin >= length(bins) + 1L, 0L, bin));"
     "  if (.is.null(weights)) .tally(.integers.or(bin, at), bins)"
     "  else c(rowsum(c(weights, 0L * c(0L, bins)), c(at, 0L, bins)))[bins + 1L] }",
     false},
    {"findInterval",
     "function(x, vec, rightmost.closed = FALSE, all.inside = FALSE, left.open = FALSE) {"
     "  n <- length(vec); vec <- .packed(vec);"
     "  unsorted <- any(is.na(vec)) | any(vec < .previous(vec), na.rm = TRUE);"
     "  vec <- .unless(vec, unsorted, 'the breaks must ascend, and none may be missing');"
     "  i <- if (left.open) .below(vec, x) else .at.most(vec, x);"
     "  if (rightmost.closed) i <- if (left.open) .where(x == min(vec), 1L, i)"
     "    else .where(x == max(vec), n - 1L, i);"
     "  if (all.inside) i <- pmin(pmax(i, 1L), n - 1L);"
     "  if (.can.miss(x)) .where(is.na(x), NA_integer_, i) else i }",
     false},
    {"cut",
     "function(x, breaks, labels = FALSE, include.lowest = FALSE, right = TRUE) {"
     "  x <- .unless(x, labels | length(breaks) < 2L,"
     "    'cut takes two or more breaks, and labels = FALSE');"
     "  i <- findInterval(x, sort(breaks), include.lowest, FALSE, right);"
     "  .where(i < 1L | i >= length(breaks), NA_integer_, i) }",
     false},
    {"which.matrix",
     "function(x, arr.ind = FALSE) { i <- which(c(x));"
     "  if (!arr.ind) i else if (length(dim(x)) > 2) .stop('arr.ind takes a matrix')"
     "  else cbind(row = (i - 1L) %% nrow(x) + 1L, col = (i - 1L) %/% nrow(x) + 1L) }",
     false},
    {0},
};

/* The tree of a collective in Graphviz's language, with its critical path in red. */
#include "pictures/diagram.h"
#include "base/size.h"

#include <string.h>

void pbd_draw_tree(FILE *to, const void *what)
{
    const pbd_forecast *forecast = what;
    const pbd_prediction *prediction = &forecast->prediction;
    const char *operation = forecast->options->operation, *marked = ", color=red, penwidth=2";
    bool up = strcmp(operation, "reduce") == 0 || strstr(operation, "gather");
    fprintf(to, "digraph {\n  label=\"%s along the %s tree: %s", operation, prediction->cases->tree,
            pbd_duration(prediction->cases->seconds).text);
    if (forecast->options->measure)
        fprintf(to, ", measured %s", pbd_duration(prediction->cases->measured).text);
    fputs("\"\n  ordering=out\n", to);
    for (int64_t i = 0; i < prediction->branch_count; i++) {
        const pbd_branch *branch = &prediction->branches[i];
        fprintf(to, "  %d [shape=circle%s]\n", branch->rank, branch->critical ? marked : "");
        if (branch->parent >= 0)
            fprintf(to, "  %d -> %d [label=\"%s\\n%s to %s\"%s%s]\n", branch->parent, branch->rank,
                    pbd_size(branch->bytes).text, pbd_duration(branch->start).text,
                    pbd_duration(branch->end).text, up ? ", dir=back" : "",
                    branch->critical ? marked : "");
    }
    fputs("}\n", to);
}

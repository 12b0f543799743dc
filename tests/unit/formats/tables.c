/* Reading text as people save it. */
#include "formats/files.h"

typedef struct {
    const char *text;
    const char *expected; /* a description, or parts of a message with * between them */
    pbd_read_options options;
} example;

static bool matches(const char *found, const char *expected)
{
    if (!strchr(expected, '*'))
        return strcmp(found, expected) == 0;
    for (size_t length; found && *expected; expected += length + (expected[length] == '*')) {
        length = strcspn(expected, "*");
        found = memmem(found, strlen(found), expected, length);
    }
    return found != NULL;
}

static void check(const example *examples, size_t count)
{
    int wrong = 0;
    for (const example *next = examples; next < examples + count; next++) {
        save("t.csv", next->text, strlen(next->text));
        const char *found = describe("t.csv", next->options);
        if (matches(found, next->expected))
            continue;
        print_error("%s\n  gave: %s\n  not:  %s\n", next->text, found, next->expected);
        wrong++;
    }
    assert_int_equal(wrong, 0);
}

#define CHECK(...)                                                                                 \
    (void)state;                                                                                   \
    const example examples[] = {__VA_ARGS__};                                                      \
    check(examples, PBD_COUNT(examples))

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static const char bare[] = "2 x 2: 1.5 2 3 4";
static const char named[] = "2 x 2: 1.5 2 3 4 columns x|y";
static const char labelled[] = "2 x 2: 1.5 2 3 4 rows a|b columns x|y";

static void every_separator_and_line_end_gives_the_clean_result(void **state)
{
    CHECK({"1.5,2\n3,4\n", bare}, {"1.5\t2\n3\t4", bare}, {"1.5;2\r\n3;4\r\n", bare},
          {"1.5|2\r3|4\r", bare}, {"  1.5   2 \n\t3 \t4\n", bare}, {"1.5, 2\n3 , 4\n", bare},
          {"\xef\xbb\xbf"
           "1.5,2\r\r\n3,4\r\n\x1a",
           bare},
          {"1,5;2\n3;4\n", bare}, {"1,5\t2\n3\t4\n", bare}, {"1,5 2\n3 4\n", bare},
          {"\"1,5\",2\n3,4\n", bare}, {"\"1.5\",\"2\"\n\"3\",\"4\"\n", bare},
          {"1.5,2,,\n3,4\n", bare}, {"|1.5|2|\n|3|4|\n", bare}, {"sep=:\n1.5:2\n3:4\n", bare},
          {"\xef\xbb\xbf\"sep=;\"\r\nx;y\r\n1,5;2\r\n3;4", named},
          {"1.5\n", "*--sep cannot", {.sep = '.'}}, {"1.5\n", "*--decimal must", {.decimal = ';'}},
          {"1.5:2\n3:4\n", bare, {.sep = ':'}},
          {"k;p,1.5,2\nk;q,3,4\n", "2 x 2: 1.5 2 3 4 rows k;p|k;q"},
          {"a 1\t1.5\t2\nb 2\t3\t4\n", "2 x 2: 1.5 2 3 4 rows a 1|b 2"});
}

static void titles_comments_and_blank_rows_are_passed_over(void **state)
{
    CHECK({"\n\n1.5,2\n\n  \n3,4\n,\n", bare}, {"# it's \"raw\n1.5,2\n# 9,9\n3,4\n", bare},
          {"My results\n1.5,2\n3,4\n", bare}, {"Results of 2020\n1.5 2\n3 4\n", bare},
          {"Results\n1.5 2\n3 4\n", bare}, {"Results,\n,\n1.5,2\n3,4\n", bare},
          {"Results, final\n\nx,y\n1.5,2\n3,4\n", named},
          {"Results,,\nYear,2020,\n,,\n,x,y\na,1.5,2\nb,3,4\n", labelled},
          {"Results\nYear,2020\nname,x,y\n\na,1.5,2\nb,3,4\n", labelled},
          {"Results\t\t\n\t\t\n# note\n#ID\tx\ty\na\t1.5\t2\nb\t3\t4\n", labelled},
          {"% made by a script\nx y\n1.5 2\n3 4\n", named},
          {"9,9,9\n9\nx,y\n1.5,2\n3,4\n", named, {.skip = 2}},
          {"Heights of 2020\nheight\n1\n2\n\n", "2: 1 2"}, {",x,y\na,1.5,2\n,,\nb,3,4\n", labelled},
          {",x,y\na,,\nb,3,4\n", "2 x 2: nan nan 3 4 rows a|b columns x|y"});
}

static void an_empty_row_that_would_shift_others_is_never_dropped_unasked(void **state)
{
    CHECK({"x,y\n1.5,2\n,\n3,4\n", "*line 3:*--empty-rows missing"},
          {"x,y\n,\n1.5,2\n3,4\n", "*line 2:*--empty-rows"},
          {",\n1.5,2\n3,4\n", "*line 1:*--empty-rows"},
          {"1.5\t2\n\t\n3\t4\n", "*line 2:*--empty-rows"},
          {"1.5,2\n\"\",\"\"\n3,4\n", "*line 2:*--empty-rows"},
          {"x\n1\n\n2\n", "*line 3:*--empty-rows"}, {"x,y\n1,\n3,4\n,\n", "*line 4:*--empty-rows"},
          {"x,y\n1.5,2\n,\n3,4\n", named, {.empty_rows = PBD_NO}},
          {"x,y\n,\n1,2\n\n,\n", "3 x 2: nan nan 1 2 nan nan columns x|y", {.empty_rows = PBD_YES}},
          {"x\n1\n\n2\n", "3: 1 nan 2", {.empty_rows = PBD_YES}},
          {"0,1,2\n5,0,1\n9,9,2\n0,0,0\n4,1,7\n3,8,2\n", "*line 1:*--header"});
}

static void an_index_a_second_header_or_a_bare_label_is_never_read_by_guess(void **state)
{
    CHECK({"0,.5\n1,.5\n2,.5\n3,.5\n4,.5\n5,.5\n6,.5\n7,.5\n8,.5\n9,.5\n",
           "*line 1: the first column*--labels"},
          {"a,,\nb,3,4\n", "*line 1:*--labels yes*--skip 1"},
          {"a,,\nb,3,4\n", "2 x 2: nan nan 3 4 rows a|b", {.labels = PBD_YES}},
          {",p,p\n,1,2\na,1.5,2\nb,3,4\n", "*line 2:*second header*--skip 1"},
          {",,x,y\na,0,1.5,2\nb,1,3,4\n", "*column 2*--columns 3-"},
          {",Unnamed: 0,x,y\na,0,1.5,2\nb,1,3,4\n", labelled, {.columns = "3-"}},
          {"\"\",\"id\",\"x\"\n\"1\",17,2\n\"2\",40,4\n", "*column 2*--columns 3-"},
          {"\"x\"\n5,1\n4,9\n", "*line 2:*--decimal ,"},
          {"\"x\"\n5,1\n4,9\n", "2: 5.1 4.9", {.decimal = ','}});
}

static void a_series_decimal_commas_and_an_empty_edge_are_never_read_by_guess(void **state)
{
    static const char series[] = "0\n1.5\n2.0\n-3.5\n4.5\n", edge[] = "1.5,2,\n3,4,\n";
    static const char tenths[] = "5,1\n4,9\n4,7\n4,6\n5,0\n5,4\n4,6\n5,0\n4,4\n4,9\n";
    CHECK({series, "*line 1: \"0\" is what pandas*--header yes"},
          {series, "4: 1.5 2 -3.5 4.5", {.header = PBD_YES}},
          {"0\n1.5\n2\n-3.5\n4.5\n", "5: 0 1.5 2 -3.5 4.5"},
          {"0.0\n1.5\n2.0\n-3.5\n4.5\n", "5: 0 1.5 2 -3.5 4.5"},
          {"1,25\n2,05\n", "*line 1:*--decimal ,"}, {"1,25\n-0,5\n", "*line 1:*--decimal ,"},
          {tenths, "*line 1:*--decimal ,*--sep ,"}, {tenths, "10 x 2: 5 1 4 9*", {.sep = ','}},
          {tenths, "10: 5.1 4.9*", {.decimal = ','}},
          {"5,1\n4,9\n4,7\n4,6\n5,0\n5,4\n4,6\n5,0\n4,4\n4,10\n", "10 x 2: 5 1 4 9*"},
          {edge, "*line 1: the last column is empty*--columns 1-\n*--columns 1-2"},
          {edge, bare, {.columns = "1-2"}},
          {"1.5,2,\n3,4,\n5,6,7,\n", "*line 3: 4 cells*", {.columns = "1-2"}},
          {edge, "2 x 3: 1.5 2 nan 3 4 nan", {.columns = "1-"}},
          {",1.5,2\n,3,4\n", "*the first column is empty*--columns 1-\n*--columns 2-3"},
          {",1.5,2\n,3,4\n", bare, {.columns = "2-3"}},
          {",1.5,2\n,3,4\n", "2 x 3: nan 1.5 2 nan 3 4", {.columns = "1-"}},
          {"a,1,\nb,3,\n", "*--columns 2-\n*--columns 2-2"});
}

static void headers_and_labels_are_found_in_every_convention(void **state)
{
    CHECK(
        {"x,y\n1.5,2\n3,4\n", named}, {"x,y,\n1.5,2,\n3,4,\n", named},
        {"x,y\n1.5,2,\n3,4,\n", named}, {"# x y\n1.5 2\n3 4\n", named},
        {",x,y\na,1.5,2\nb,3,4\n", labelled}, {"name,x,y\na,1.5,2\nb,3,4\n", labelled},
        {"x,y\na,1.5,2\nb,3,4\n", labelled}, {"x,y,\na,1.5,2,\nb,3,4,\n", labelled},
        {"\"x\" \"y\"\n\"a\" 1.5 2\n\"b\" 3 4\n", labelled},
        {",name,x,y\n,a,1.5,2\n,b,3,4\n", labelled}, {"x,y,\n1,2,3\n", "1 x 3: 1 2 3 columns x|y|"},
        {"a,1,2\nb,3,4\n", "2 x 2: 1 2 3 4 rows a|b"}, {";x\na;1\n#b;3,5\n", "2: 1 3.5 rows a|#b"},
        {"#a 1\nb 2\n#c 3\n# d 4\n", "3: 1 2 3 rows #a|b|#c"}, {"1.5,2\n#9,9\n3,4\n", bare},
        {"1.5 2\n#9 9\n3 4\n", bare}, {"a,1,2\n", "1 x 2: 1 2 rows a"},
        {"x,y\n1,2\n", "1 x 2: 1 2 columns x|y"},
        {"NA,EU\n1,2\n3,4\n", "2 x 2: 1 2 3 4 columns NA|EU"},
        {",x,x\na,1,2\na,3,4\n", "2 x 2: 1 2 3 4 rows a|a columns x|x"},
        {",é,名\n\"a,\"\"b\"\"\n\",1,2\nЖ,3,4\n", "2 x 2: 1 2 3 4 rows a,\"b\"\n|Ж columns é|名"},
        {"\"x\"\n\"a \\\"b\\\" c\" 1\n\"d\" 2\n", "2: 1 2 rows a \"b\" c|d"},
        {",x\n5\" pipe,1\n#2,2\nNA,3\n", "3: 1 2 3 rows 5\" pipe|#2|NA"},
        {"2020-01-01,1\n31.01.2020,2\n", "2: 1 2 rows 2020-01-01|31.01.2020"});
}

static void labels_that_look_like_numbers_are_settled_by_the_file(void **state)
{
    CHECK({",0,1\n0,1.5,2\n1,3,4\n", "2 x 2: 1.5 2 3 4 rows 0|1 columns 0|1"},
          {"\"\",\"7\",\"5\"\n\"9\",1,2\n\"8\",3,4\n", "2 x 2: 1 2 3 4 rows 9|8 columns 7|5"},
          {"\"7\",\"5\"\n\"9\",1,2\n\"8\",3,4\n", "2 x 2: 1 2 3 4 rows 9|8 columns 7|5"},
          {"x y\n1 5 6\n2 7 8\n", "2 x 2: 5 6 7 8 rows 1|2 columns x|y"},
          {",7,5\na,1,2\nb,3,4\n", "2 x 2: 1 2 3 4 rows a|b columns 7|5"},
          {"gene,0,6\na,1,2\nb,3,4\n", "2 x 2: 1 2 3 4 rows a|b columns 0|6"},
          {"\"7\",\"5\"\n1,2\n3,4\n", "2 x 2: 1 2 3 4 columns 7|5"},
          {"sample_id,x,y\n17,1,2\n4,3,4\n", "2 x 2: 1 2 3 4 rows 17|4 columns x|y"},
          {"index,a\n31,2\n45,6\n31,1\n", "3: 2 6 1 rows 31|45|31"},
          {"lipid,x\n17,1\n4,3\n", "2 x 2: 17 1 4 3 columns lipid|x"},
          {"# from a tool\n#OTU ID\tx\ty\n29\t1\t2\n42\t3\t4\n",
           "2 x 2: 1 2 3 4 rows 29|42 columns x|y"},
          {"# seed = 0\n# it  x  y\n  0  1  2\n  1  3  4\n", "2 x 2: 1 2 3 4 rows 0|1 columns x|y"},
          {"0,1,2\n3,4,5\n", "2 x 3: 0 1 2 3 4 5"});
}

static void numbers_are_read_in_every_spelling(void **state)
{
    CHECK({"1,2,3,4,5,6,7\n,NA,NaN,N/A,#N/A,null,n/a\n",
           "2 x 7: 1 2 3 4 5 6 7 nan nan nan nan nan nan nan"},
          {"#N/A,1.5\n2,NA\n", "2 x 2: nan 1.5 2 nan"}, {",1.5\n2.5,\n", "2 x 2: nan 1.5 2.5 nan"},
          {"x\n\"\"\n1\n\"\"\n", "3: nan 1 nan"}, {"NA\n1\n", "2: nan 1"}, {"7", "1: 7"},
          {"+1,.5,5.,1E3,\u22122,-Inf,infinity,1e-400\n", "1 x 8: 1 0.5 5 1000 -2 -inf inf 0"},
          {"x,y\nTRUE,false\n", "1 x 2: T F columns x|y"}, {"TRUE,2\n", "1 x 2: 1 2"},
          {"\"1,234.5\",\"1,234\",\u00a07\u00a0\n", "1 x 3: 1234.5 1234 7"},
          {"1.234,5;1.234;1 234;1,5e3\n", "1 x 4: 1234.5 1234 1234 1500"},
          {"1,234;2\n", "1 x 2: 1.234 2"}, {"1.234;2\n", "1 x 2: 1.234 2"},
          {"1,5\n2,5\n", "2: 1.5 2.5", {.decimal = ','}});
}

static void another_type_is_read_exactly_or_refused_with_the_place(void **state)
{
    const pbd_read_options i64 = {.has_type = true, .type = PBD_I64};
    const pbd_read_options i32 = {.has_type = true, .type = PBD_I32};
    const pbd_read_options f32 = {.has_type = true, .type = PBD_F32};
    CHECK({"9007199254740993,-9223372036854775808,9007199254740993.0,1e3\n",
           "1 x 4: 9007199254740993 -9223372036854775808 9007199254740993 1000", i64},
          {"1\n9223372036854775808\n", "t.csv, line 2, column 1: *does not fit i64", i64},
          {"x,y\n1,2.5\n", "line 2, column \"y\": \"2.5\" does not fit i64*", i64},
          {"1,NA\n", "line 1, column 2: a value is missing*", i64},
          {"2147483648\n", "*does not fit i32", i32}, {"1e39\n", "*does not fit f32", f32},
          /* Rounding to f64 first would give 1. */
          {"1.00000005960464477539062501\n1e-60\n", "2: 1.000000119 0", f32},
          {"1e999\n", "*does not fit f64"});
}

static void ambiguity_gets_a_message_and_its_option_settles_it(void **state)
{
    static const char counted[] = "t,x\n1,5\n2,5\n3,5\n4,5\n5,5\n6,5\n7,5\n8,5\n9,5\n10,5\n";
    CHECK({"0,1,2\n.5,.5,.5\n.5,.5,.5\n", "t.csv, line 1: *--header yes*--header no"},
          {"2019,2020,2021\n1,2,3\n", "line 1: *--header"}, {"1,2,x\n4,5,6\n", "line 1: *--header"},
          {"x,1,2\n4,5,6\n7,8,9\n", "line 1: *--header"}, {",5,7\n1,2,3\n", "line 1: *--header"},
          {"city,10,20,40\na,5.5,7.5,.5\n", "line 1: *--header"},
          {"2019.0,2021.0\n1,2\n", "line 1: *--header"}, {"007,1\n012,3\n", "line 1: *--labels"},
          {"007 001\n012 003\n", "2 x 2: 7 1 12 3"},
          {"Title\n1,2\n2,4\n", "line 1: *--header yes*--skip 1"},
          {"n,x\n007,1\n012,3\n", "line 1: *--labels"},
          {"113;5\n2.157;0\n", "line 2: \"2.157\"*--decimal"},
          {"113;5\n2.157;0\n", "2 x 2: 113 5 2157 0", {.decimal = ','}},
          {",x\na,1\nSource: us,\n", "line 3: *\"Source: us\"*--labels yes"},
          {"gene,7,5\na,1,2\n", "line 1: *--header"},
          {"7,5\n1,2\n", "1 x 2: 1 2 columns 7|5", {.header = PBD_YES}},
          {"2019,2020\n1,2\n", "2 x 2: 2019 2020 1 2", {.header = PBD_NO}},
          {counted, "line 1: *\"t\"*--labels yes*--labels no"},
          {counted, "10: 5*rows 1|2|3", {.labels = PBD_YES}},
          {counted, "10 x 2: 1 5 2 5*", {.labels = PBD_NO}},
          {"# sample data\n7 1\n3 2\n", "line 1: *--labels"},
          {"x,y\n1,2\noops,4\n", "line 3, column \"x\": \"oops\" is not a number*--labels yes"},
          {"?,2\n?,4\n5,6\n", "line 1, column 1*"}, {"5%,2\n6%,4\n", "line 1, column 1*"},
          {"x\ty\n1,234\t2\n", "line 2, column \"x\": \"1,234\"*--decimal"},
          {"1,234\t2\n", "1 x 2: 1234 2", {.decimal = '.'}},
          {"1,234\t2\n", "1 x 2: 1.234 2", {.decimal = ','}},
          {"1.5;2\n2,5;3\n", "line 2, column 1: *decimal mark"},
          {",x\na,1\nb,2\nTotal,3\n", "line 4: *\"Total\"*--labels yes"},
          {",x\na,1\nb,2\nTotal,4\n", "3: 1 2 4 rows a|b|Total"},
          {"x y\n7 1 2\n3 3 4\n", "line 1: 2 cells*--header yes"},
          {"x y\n7 1 2\n3 3 4\n", "2 x 2: 1 2 3 4 rows 7|3 columns x|y", {.header = PBD_YES}});
}

static void a_damaged_row_is_never_dropped_or_filled(void **state)
{
    CHECK({"1,2,3\n4,5\n6,7,8\n", "line 2: 2 cells, where the table has 3*--sep"},
          {"1,2\n3,4,5\n6,7\n", "line 2: 3 cells*"}, {"1,2\n3,4,5\n6,7,8\n", "line 1: 2 cells*"},
          {"1,2,3\n4,5\n6,7\n", "line 1: 3 cells*"}, {"a,1\nb,2,3\nc,4,5\n", "line 1: 2 cells*"},
          {"x,y,z\n1,2\n3,4\n", "line 1: 3 cells*"}, {"1 2 3\n4 5 \n6 7 8\n", "line 2: 2 cells*"},
          {"Rio de Janeiro 1 2\nRome 3 4\nOslo 5 6\n", "line 1: 5 cells*"},
          {"x,y\ncm,kg\n1,2\n", "line 2, column \"x\"*"}, {"x\nn.d.\n1\n", "line 2*"},
          {"1\n#DIV/0!\n2\n", "line 2, column 1: \"#DIV/0!\"*"}, {"1.2.3\n4\n", "line 1*"},
          {"1,2,3\n4,5 6,7\n", "line 2, column 2*"},
          {"\"a\nb\",1\nc,1.2.3\n", "line 3, column 2: \"1.2.3\" is not a number*"},
          {"a,1\n\"b,2\n", "line 2: a quote is never closed*"},
          {"x,y\n1,2\n3,\x1b[2J\n", "*\"\\x1b[2J\""}, {"", "t.csv: it is empty"},
          {"x,y\n", "*no row of numbers"}, {"PAR1\x15", "*Parquet"});
}

static void no_row_is_taken_for_a_quoted_cell_a_comment_or_a_title(void **state)
{
    static const char quoted[] = "a 1 2\n\"We 3 4\nb 5 6\nsaid\" 7 8\n";
    static const char hashed[] = "# note\n# 1 2\n# more\na 3 4\nb 5 6\n";
    CHECK({quoted, "*line 2: *--quote none*--quote double"},
          {quoted, "4 x 2: 1 2 3 4 5 6 7 8 rows a|\"We|b|said\"", {.quotes = PBD_NO}},
          {quoted, "2 x 2: 1 2 7 8 rows a|We 3 4\nb 5 6\nsaid", {.quotes = PBD_YES}},
          {"\"Big title\na,1,2\nb\",3,4\nc,5,6\n", "*line 1: *--quote none"},
          {"1,2,\"5 inch\n3,4,x\n5,6,y\"\n", "*line 1: *--quote none", {.columns = "1-2"}},
          {"1,2,\"see\n42\"\n3,4,x\n", "2 x 2: 1 2 3 4", {.columns = "1-2"}},
          {"a \"b,1\nc,2\nd\" e,3\nf,4\n", "4: 1 2 3 4 rows a \"b|c|d\" e|f"},
          {hashed, "*line 2: \"#\" *--comment '#'"},
          {hashed, "2 x 2: 3 4 5 6 rows a|b", {.comment = "#"}},
          {",x\na,1\n# b,2\n", "*line 3: *--comment none"},
          {",x\na,1\n# b,2\n", "2: 1 2 rows a|# b", {.comment = "none"}},
          {",x,y\na,1,2\n#b,,\n# a note,,\n", "*line 3: *--comment"},
          {",x,y\na,1.5,2\n# a note,,\n# one, two, 3\nb,3,4\n", labelled},
          {",x\na,TRUE\n#b,FALSE\n", "2: T F rows a|#b"},
          {"a,1\n#b,2\n", "2: 1 2", {.labels = PBD_NO, .columns = "2"}},
          {"1,2\n####,4\n", "*line 2: *--comment"},
          {"!a\n,x,y\na,1.5,2\n!9,9,9\nb,3,4\n!end\n", labelled, {.comment = "!"}},
          {"a,ND,ND\nb,1,2\n", "*line 1: *--header no"},
          {"a 1\nb 2 3\nc 4 5\n", "*line 1: 2 cells"},
          {"a,1\n\nb,2,3\nc,4,5\n", "*line 1: 2 cells"},
          {"a,1,2\nname,x,y,z\nb,1,2,3\nc,4,5,6\n", "*line 1: 3 cells"});
}

static void columns_are_chosen_by_name_number_and_range(void **state)
{
    static const char irises[] = "x,y,kind,z\n1,2,wild type 1,3\n4,5,tame,6\n";
    CHECK({irises, "line 2, column \"kind\"*--label-column kind"},
          {"1,2,a\n3,4,b\n", "line 1, column 3*--label-column 3"},
          {irises, "2 x 3: 3 1 2 6 4 5 columns z|x|y", {.columns = "z,1-2"}},
          {irises, "2: 3 6", {.columns = "4-"}}, {",x,y\na,1,2\n", "1: 2 rows a", {.columns = "y"}},
          {irises, "*did you mean \"kind\"", {.columns = "kinf"}},
          {irises, "*the file has 1-4", {.columns = "5"}}, {irises, "*twice", {.columns = "x,1"}},
          {",x,y\na,1,2\n", "*row labels", {.columns = "1-2"}});
}

static void labels_missing_values_and_rows_are_chosen_by_options(void **state)
{
    static const char later[] = "x,who,y\n1.5,a,2\n3,b,4\n", plain[] = "x\n1\n# 9\n2\n3\nend\n";
    CHECK({later, labelled, {.label_column = "who"}}, {later, labelled, {.label_column = "2"}},
          {later, labelled, {.label_column = "who", .columns = "1-"}},
          {later, "*holds the row labels", {.label_column = "who", .columns = "x,who"}},
          {later, "*--label-column: *did you mean \"who\"", {.label_column = "whu"}},
          {later, "*the file has 1-3", {.label_column = "4"}},
          {later, "*contradicts", {.label_column = "2", .labels = PBD_YES}},
          {"7,1\n5,2\n", "2: 1 2 rows 7|5", {.label_column = "1"}},
          {",x,who\n0,5,a\n1,6,b\n", "*--columns 2-\n*--labels no", {.label_column = "who"}},
          {"x,sample\n5,17\n6,4\n", "*--label-column sample\n*--columns 1-"},
          {"ND,-9,\"a,b\"\n1,-99,-9\n", "2 x 3: nan nan nan 1 -99 nan", {.na = "ND,-9,\"a,b\""}},
          {",ND\nND,ND\nb,1\n", "2: nan 1 rows ND|b", {.na = "ND", .header = PBD_YES}},
          {"1,2\n#NV,4\n", "2 x 2: 1 2 nan 4", {.na = "#NV"}}, {"TRUE\n?\n", "2: T ?", {.na = "?"}},
          {plain, "2: 2 3", {.rows = "2-3"}}, {plain, "1: 1", {.rows = "1"}},
          {plain, "*line 6*--rows 2-3", {.rows = "2-"}}, {plain, "*has 4 rows", {.rows = "2-5"}},
          {plain, "*a range from 1", {.rows = "0-1"}}, {plain, "*a range from 1", {.rows = "3-2"}});
}

/* Threads start anywhere in the text, also inside a label that holds what looks like rows. */
static void a_long_table_reads_the_same_wherever_its_chunks_start(void **state)
{
    (void)state;
    enum { ROWS = 30000 };
    static const char *const labels[] = {"a", "\"b, c\"", "\"d\n7,7,7\n\"\"e\"", "5\" pipe"};
    static const char *const forms[] = {",%d,%d.5\n", ", %d ,\"%d.5\",\r\n",
                                        ",%d,%d5e-1\n\n# note\n"};
    for (int mixed = 0; mixed < 4; mixed++) {
        FILE *file = fopen("long.csv", "w");
        fputs(",x,y\n", file);
        for (int row = 0; row < ROWS; row++) {
            fputs(labels[mixed == 3 ? random_below(4) : mixed && row % 3], file);
            fprintf(file, forms[random_below(mixed < 3 ? mixed + 1 : 2)], -row, row);
        }
        fclose(file);
        static double values[ROWS][2];
        pbd_error err;
        pbd_reader *reader = pbd_reader_open("long.csv", &(pbd_read_options){0}, &err);
        if (!reader || !pbd_reader_read(reader, values, 2 * ROWS, &err))
            fail_msg("%s", err.message);
        assert_true(pbd_array_check(pbd_reader_array(reader), &err));
        assert_int_equal(pbd_array_count(pbd_reader_array(reader)), 2 * ROWS);
        for (int row = 0; row < ROWS; row++)
            assert_true(values[row][0] == -row && values[row][1] == row + 0.5);
        pbd_reader_close(reader);
    }
}

static void other_encodings_are_named_and_never_guessed(void **state)
{
    static const char latin[] = ",x\ncaf\xe9,1\n", wide[] = "\xff\xfex\0\n\0"
                                                            "7\0\n\0";
    CHECK({latin, "line 2: \"caf\\xe9\"*--encoding"},
          {latin, "1: 1 rows café", {.encoding = "latin1"}},
          {"1,2\n3,NA", "2 x 2: 1 2 3 nan", {.encoding = "windows-1258"}},
          {latin, "byte 7 *", {.encoding = "ascii"}},
          {latin, "*unknown --encoding", {.encoding = "x9"}});
    save("wide.txt", wide, sizeof wide - 1);
    assert_contains(describe("wide.txt", (pbd_read_options){0}), "--encoding");
    assert_string_equal(describe("wide.txt", (pbd_read_options){.encoding = "utf-16"}), "1: 7");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_separator_and_line_end_gives_the_clean_result),
        cmocka_unit_test(titles_comments_and_blank_rows_are_passed_over),
        cmocka_unit_test(an_empty_row_that_would_shift_others_is_never_dropped_unasked),
        cmocka_unit_test(an_index_a_second_header_or_a_bare_label_is_never_read_by_guess),
        cmocka_unit_test(a_series_decimal_commas_and_an_empty_edge_are_never_read_by_guess),
        cmocka_unit_test(headers_and_labels_are_found_in_every_convention),
        cmocka_unit_test(labels_that_look_like_numbers_are_settled_by_the_file),
        cmocka_unit_test(numbers_are_read_in_every_spelling),
        cmocka_unit_test(another_type_is_read_exactly_or_refused_with_the_place),
        cmocka_unit_test(ambiguity_gets_a_message_and_its_option_settles_it),
        cmocka_unit_test(a_damaged_row_is_never_dropped_or_filled),
        cmocka_unit_test(no_row_is_taken_for_a_quoted_cell_a_comment_or_a_title),
        cmocka_unit_test(columns_are_chosen_by_name_number_and_range),
        cmocka_unit_test(labels_missing_values_and_rows_are_chosen_by_options),
        cmocka_unit_test(a_long_table_reads_the_same_wherever_its_chunks_start),
        cmocka_unit_test(other_encodings_are_named_and_never_guessed),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}

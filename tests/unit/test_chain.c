/* The chain parser, on a table of made-up operations that has every kind of parameter. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/parse/brushes.h"
#include "api/parse/chain.h"
#include "compute/paint/brush.h"

#include <cmocka.h>

struct point {
    double x, y, pressure;
    struct color color;
};

struct sample {
    int size, count, mode;
    double gain, bias;
    bool flag;
    struct color ink, paper;
    struct numbers weights;
    struct image_ref source;
    struct records points;
    const struct brush_settings *brush;
};

static const struct param point_fields[] = {
    {"x", PARAM_REAL, offsetof(struct point, x), .min = -100, .max = 100},
    {"y", PARAM_REAL, offsetof(struct point, y), .min = -100, .max = 100},
    {"pressure", PARAM_REAL, offsetof(struct point, pressure), .preset = "0.5", .max = 1},
    {"color", PARAM_COLOR, offsetof(struct point, color), .preset = "white"},
    {0},
};
static const struct record_type point_type = {point_fields, sizeof(struct point), 2};
static const char *const modes[] = {"normal", "color-dodge", NULL};

static const struct param sample_params[] = {
    {"size", PARAM_INT, offsetof(struct sample, size), .preset = "3", .min = 1, .max = 31,
     .odd = true},
    {"count", PARAM_INT, offsetof(struct sample, count), .optional = true, .min = -9, .max = 9},
    {"mode", PARAM_CHOICE, offsetof(struct sample, mode), .preset = "normal", .choices = modes},
    {"gain", PARAM_REAL, offsetof(struct sample, gain), .preset = "0.04", .min = -1e9, .max = 1e9},
    {"bias", PARAM_REAL, offsetof(struct sample, bias), .optional = true, .max = 1},
    {"flag", PARAM_BOOL, offsetof(struct sample, flag), .preset = "true"},
    {"ink", PARAM_COLOR, offsetof(struct sample, ink), .preset = "black"},
    {"paper", PARAM_COLOR, offsetof(struct sample, paper), .optional = true},
    {"weights", PARAM_NUMBERS, offsetof(struct sample, weights), .optional = true, .min = -9,
     .max = 9},
    {"source", PARAM_IMAGE, offsetof(struct sample, source), .optional = true},
    {"points", PARAM_RECORDS, offsetof(struct sample, points), .optional = true,
     .record = &point_type},
    {"brush", PARAM_BRUSH, offsetof(struct sample, brush), .optional = true},
    {0},
};
static const struct param needy_params[] = {{"width", PARAM_INT, .min = 1, .max = 9}, {0}};

static const struct op sample = {"sample", .params = sample_params,
                                 .args_size = sizeof(struct sample)};
static const struct op needy = {"needy", .params = needy_params, .args_size = sizeof(int)};
static const struct op plain = {"plain"}, last = {"last", .ends_chain = true};
const struct op *const ops[] = {&sample, &needy, &plain, &last, NULL};

static int open_parser(void **state)
{
    struct parser *parser = calloc(1, sizeof *parser);
    if (!parser)
        return -1;
    *parser = (struct parser){calloc(1, sizeof(struct arena)), .max_ops = 64};
    *state = parser;
    return 0;
}

static int close_parser(void **state)
{
    struct parser *parser = *state;
    arena_free(parser->arena);
    free(parser->arena);
    free(parser);
    return 0;
}

static struct chain parse(struct parser *parser, const char *text)
{
    struct chain chain;
    struct error err;
    parser->op_count = 0;
    if (!chain_parse(parser, span_of(text), &chain, NULL, &err))
        fail_msg("%s: %s", text, err.detail);
    return chain;
}

static const struct sample *parse_sample(struct parser *parser, const char *text)
{
    struct chain chain = parse(parser, text);
    assert_int_equal(chain.count, 1);
    assert_ptr_equal(chain.calls[0].op, &sample);
    return chain.calls[0].args;
}

static void assert_refused(struct parser *parser, const char *text, enum error_code code,
                           const char *words)
{
    struct chain chain;
    struct error err = {0};
    parser->op_count = 0;
    if (chain_parse(parser, span_of(text), &chain, NULL, &err) || err.code != code ||
        !strstr(err.detail, words))
        fail_msg("%.200s: got error %d, \"%s\"", text, err.code, err.detail);
}

static void presets_and_absent_values(void **state)
{
    const struct sample *args = parse_sample(*state, "sample");
    assert_true(args->size == 3 && args->mode == 0 && args->gain == 0.04 && args->flag);
    assert_true(args->ink.red == 0 && args->ink.alpha == 1);
    assert_true(args->count == PARAM_UNSET && isnan(args->bias) && isnan(args->paper.alpha));
    assert_true(!args->weights.count && !args->source.name && !args->points.count && !args->brush);
    assert_int_equal(parse_sample(*state, "{\"op\":\"sample\",\"size\":null}")->size, 3);
}

static void every_spelling_gives_the_same_arguments(void **state)
{
    static const char *const texts[] = {
        "sample(size=5,weights=1,-2.5,3,mode=color-dodge,flag=false,ink=ff000080,source=logo)",
        " SAMPLE ( Size = 5.0 , weights = 1 , -2.5 , 3e0 , MODE = Color-Dodge , flag = 0 ,"
        " ink = #FF000080 , source = logo , ) , ",
        "\ufeff'sample(size=\"5\",weights=[1,-2.5,3],mode='color-dodge',flag=no,ink=ff000080,"
        "source=\u201clogo\u201d)'\r\n",
        "[{\"op\":\"sample\",\"size\":5,\"weights\":[1,-2.5,3],\"mode\":\"color-dodge\","
        "\"flag\":false,\"ink\":\"ff000080\",\"source\":\"logo\"}]",
        "\ufeff [ {\r\n \"Size\": \"5 \", \"weights\": \"1,-2.5,3\", \"mode\": "
        "\"COLOR\\u002dDODGE\","
        " \"flag\": False, \"ink\": \"#ff000080\", \"source\": {\"image\": \"logo\"}, \"OP\": "
        "\"Sample\" } ]\r\n",
    };
    for (int i = 0; i < COUNT_OF(texts); i++) {
        const struct sample *args = parse_sample(*state, texts[i]);
        assert_true(args->size == 5 && args->mode == 1 && !args->flag);
        assert_int_equal(args->weights.count, 3);
        assert_memory_equal(args->weights.items, ((double[]){1, -2.5, 3}), 3 * sizeof(double));
        assert_true(args->ink.red == 1 && args->ink.green == 0 && args->ink.alpha == 128.0F / 255);
        assert_string_equal(args->source.name, "logo");
    }
}

static void calls_keep_their_order(void **state)
{
    static const char *const texts[] = {
        "plain,needy(width=2),plain(),last",
        "plain\r\nneedy(width=2)\nplain,\nlast\n",
        "{\"ops\":[{\"op\":\"plain\"},{\"op\":\"needy\",\"width\":2},{\"op\":\"plain\"},{\"op\":"
        "\"last\"}]}",
    };
    for (int i = 0; i < COUNT_OF(texts); i++) {
        struct chain chain = parse(*state, texts[i]);
        assert_int_equal(chain.count, 4);
        assert_true(chain.calls[0].op == &plain && chain.calls[1].op == &needy &&
                    chain.calls[2].op == &plain && chain.calls[3].op == &last);
        assert_int_equal(*(const int *)chain.calls[1].args, 2);
    }
    assert_int_equal(parse(*state, " ").count, 0);
    assert_int_equal(parse(*state, "[ ]").count, 0);
}

static void numbers_are_read_as_strtod_reads_them(void **state)
{
    unsigned seed = 1;
    for (int i = 0; i < 20000; i++) {
        char number[48], text[80];
        double value = (rand_r(&seed) - RAND_MAX / 2) / pow(10, 1 + rand_r(&seed) % 12);
        snprintf(number, sizeof number, i % 4 ? "%.*f" : "%.*e", rand_r(&seed) % 18, value);
        snprintf(text, sizeof text, "sample(gain=%s)", number);
        assert_true(parse_sample(*state, text)->gain == strtod(number, NULL));
    }
}

static void records_come_flat_listed_or_named(void **state)
{
    static const char *const texts[] = {
        "sample(points=1,2,3,4,size=3)",
        "sample(points=[1,2,3,4])",
        "sample(points=[[1,2],[3,4,0.5]],size=3)",
        "[{\"op\":\"sample\",\"points\":[{\"y\":2,\"x\":1},[3,4,0.5,[1,1,1]]]}]",
    };
    for (int i = 0; i < COUNT_OF(texts); i++) {
        struct records records = parse_sample(*state, texts[i])->points;
        const struct point *points = records.items;
        assert_int_equal(records.count, 2);
        assert_true(points[0].x == 1 && points[0].y == 2 && points[1].x == 3 && points[1].y == 4);
        for (int j = 0; j < 2; j++)
            assert_true(points[j].pressure == 0.5 && points[j].color.blue == 1);
    }
    assert_int_equal(parse_sample(*state, "sample(points=[])")->points.count, 0);
}

static void errors_name_the_cause(void **state)
{
    static const struct {
        const char *text;
        enum error_code code;
        const char *words;
    } cases[] = {
        {"smaple", ERR_UNKNOWN_OPERATION, "\"smaple\"; the nearest is \"sample\""},
        {"sample(wieghts=1)", ERR_BAD_PARAMETER,
         "sample: unknown parameter \"wieghts\"; the nearest is \"weights\""},
        {"sample(w=1)", ERR_BAD_PARAMETER, "the nearest is \"weights\""},
        {"plain(x=1)", ERR_BAD_PARAMETER, "it takes none"},
        {"needy", ERR_BAD_PARAMETER, "needy: width is required"},
        {"needy(width=0)", ERR_BAD_PARAMETER, "needy: width must be 1 to 9, not 0"},
        {"needy(width=1.5)", ERR_BAD_PARAMETER, "whole number"},
        {"needy(width=1,width=2)", ERR_BAD_PARAMETER, "more than once"},
        {"sample(size=4)", ERR_BAD_PARAMETER, "odd"},
        {"sample(gain=1,5)", ERR_BAD_PARAMETER, "not \"1,5\""},
        {"sample(gain=nan)", ERR_BAD_PARAMETER, "must be a number"},
        {"sample(gain=1e999)", ERR_BAD_PARAMETER, "must be a number"},
        {"sample(gain=0x10)", ERR_BAD_PARAMETER, "must be a number"},
        {"sample(gain=)", ERR_BAD_PARAMETER, "must be a number"},
        {"sample(mode=x)", ERR_BAD_PARAMETER, "normal or color-dodge"},
        {"sample(flag=2)", ERR_BAD_PARAMETER, "true or false"},
        {"sample(ink=fff)", ERR_BAD_PARAMETER, "rrggbb"},
        {"sample(ink=[1,1,255])", ERR_BAD_PARAMETER, "0 to 1"},
        {"sample(weights=1,,2)", ERR_BAD_PARAMETER, "weights must be a number"},
        {"sample(weights=1,10)", ERR_BAD_PARAMETER, "-9 to 9, not 10"},
        {"sample(points=1,2,3)", ERR_BAD_PARAMETER, "groups of 2"},
        {"sample(points=[[1,2],[3]])", ERR_BAD_PARAMETER, "points[1]: y is required"},
        {"sample(points=[[1,2,1,\"black\",5]])", ERR_BAD_PARAMETER, "at most 4"},
        {"sample(points=[{\"x\":1,\"y\":1,\"presure\":1}])", ERR_BAD_PARAMETER, "\"pressure\""},
        {"sample(source={\"ops\":[]})", ERR_BAD_PARAMETER, "must name an image"},
        {"sample(source={\"image\":\"a\",\"ops\":\"last\"})", ERR_BAD_PARAMETER, "layer group"},
        {"sample(brush=pen)", ERR_BAD_PARAMETER, "brush-dir"},
        {"last,plain", ERR_BAD_PARAMETER, "last ends a chain"},
        {"needy(2)", ERR_BAD_REQUEST, "name=value"},
        {"needy(width=2", ERR_BAD_REQUEST, "')'"},
        {"needy(width=2,sample(size=1)", ERR_BAD_REQUEST, "')'"},
        {"plain plain", ERR_BAD_REQUEST, "expected ','"},
        {"plain,,plain", ERR_BAD_REQUEST, "operation's name"},
        {"[\"plain\"]", ERR_BAD_REQUEST, "with an \"op\""},
        {"[{\"op\":\"plain\"},\n]", ERR_BAD_REQUEST, "line 2, column 1"},
        {"[{\"op\":\"plain\"},]", ERR_BAD_REQUEST, "trailing comma"},
        {"[{'op':'plain'}]", ERR_BAD_REQUEST, "double quotes"},
        {"[{\"op\":\"plain\"}", ERR_BAD_REQUEST, "ends too soon"},
        {"[{\"op\":\"plain\",\"op\":\"last\"}]", ERR_BAD_PARAMETER, "more than once"},
        {"{\"ops\":[],\"view\":\"a\"}", ERR_BAD_PARAMETER, "only an edit"},
        {"\xff\xfe[", ERR_BAD_REQUEST, "UTF-16"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_refused(*state, cases[i].text, cases[i].code, cases[i].words);
}

static const char *nest(int depth, char *text, size_t size)
{
    size_t length = 0;
    for (int i = 0; i < depth; i++)
        length += (size_t)snprintf(text + length, size - length,
                                   "[{\"op\":\"sample\",\"source\":{\"image\":\"l%d\",\"ops\":", i);
    length += (size_t)snprintf(text + length, size - length, "\"plain\"");
    for (int i = 0; i < depth; i++)
        length += (size_t)snprintf(text + length, size - length, "}}]");
    return text;
}

static void layer_groups_nest_eight_deep_and_count_as_operations(void **state)
{
    struct parser *parser = *state;
    char text[2048];
    struct chain chain = parse(parser, nest(8, text, sizeof text));
    for (int i = 0; i < 8; i++) {
        const struct sample *args = chain.calls[0].args;
        assert_int_equal(args->source.name[1], '0' + i);
        chain = args->source.chain;
    }
    assert_ptr_equal(chain.calls[0].op, &plain);
    assert_refused(parser, nest(9, text, sizeof text), ERR_BAD_PARAMETER, "at most 8 deep");
    parser->max_ops = 4;
    parse(parser, nest(3, text, sizeof text));
    assert_refused(parser, nest(4, text, sizeof text), ERR_TOO_LARGE, "max-ops");
}

static void brushes_come_inline_from_a_file_or_by_name(void **state)
{
    static const char myb[] =
        "{\"version\":3,\"settings\":{\"a\":[1.5,true,null,\"x\\n\"],"
        "\"opaque\":{\"base_value\":1.5,\"inputs\":{\"random\":[[0,1],[2,3]]}}}}";
    struct parser *parser = *state;
    struct brush pen = {"classic/pen", span_of(myb)};
    struct named_file file = {"mine", {(const uint8_t *)myb, strlen(myb)}};
    parser->brushes = &(struct brushes){&pen, 1};
    parser->files = &file;
    parser->file_count = 1;
    char inlined[256];
    snprintf(inlined, sizeof inlined, "sample(brush=%s,size=1)", myb);
    const char *const texts[] = {"sample(brush=Classic/Pen)", inlined, "sample(brush=mine)"};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        const struct brush_settings *brush = parse_sample(parser, texts[i])->brush;
        assert_true(brush->base[MYPAINT_BRUSH_SETTING_OPAQUE] == 1.5F && brush->curve_count == 1);
        const struct brush_curve *curve = brush->curves;
        assert_int_equal(curve->setting, MYPAINT_BRUSH_SETTING_OPAQUE);
        assert_int_equal(curve->input, MYPAINT_BRUSH_INPUT_RANDOM);
        assert_true(curve->count == 2 && curve->points[1][0] == 2 && curve->points[1][1] == 3);
        assert_int_equal(file.is_brush, i == 2);
    }
    assert_refused(parser, "sample(brush=pen)", ERR_BAD_PARAMETER, "\"classic/pen\"");
}

static bool refuse_memory(struct parser *parser, size_t bytes, struct error *err)
{
    (void)parser;
    set_error(err, ERR_OVERLOADED, "no room for %zu", bytes);
    return false;
}

static void a_long_list_costs_its_records_and_asks_first(void **state)
{
    struct parser *parser = *state;
    enum { COUNT = 500000 };
    static char text[MAX_CHAIN_BYTES + 2];
    char *at = stpcpy(text, "sample(points=[[1,2]");
    for (int i = 1; i < COUNT; i++)
        at = stpcpy(at, ",[1,2]");
    at = stpcpy(at, "])");
    assert_int_equal(parse_sample(parser, text)->points.count, COUNT);
    assert_true(parser->arena->bytes < COUNT * sizeof(struct point) + 64 * KIB);

    parser->reserve = refuse_memory;
    assert_refused(parser, text, ERR_OVERLOADED, "no room");
    memset(at, ' ', (size_t)(text + MAX_CHAIN_BYTES + 1 - at));
    assert_refused(parser, text, ERR_TOO_LARGE, "4 MiB");
    memset(text, '[', MAX_CHAIN_BYTES);
    text[MAX_CHAIN_BYTES] = '\0';
    assert_refused(parser, text, ERR_BAD_REQUEST, "nested");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_parser, close_parser)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(presets_and_absent_values),
        TEST(every_spelling_gives_the_same_arguments),
        TEST(calls_keep_their_order),
        TEST(numbers_are_read_as_strtod_reads_them),
        TEST(records_come_flat_listed_or_named),
        TEST(errors_name_the_cause),
        TEST(layer_groups_nest_eight_deep_and_count_as_operations),
        TEST(brushes_come_inline_from_a_file_or_by_name),
        TEST(a_long_list_costs_its_records_and_asks_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The URLs that sources would be asked for, where no test may ask them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "api/origin/source.h"

/* `expected` is NULL if `url` lies outside the source. */
static void check(const char *place, const char *url, const char *expected)
{
    struct arena arena = {0};
    struct picture_source source = {"name"};
    struct location location;
    struct error err;
    assert_true(source_define(&source, span_of(place), &(struct s3_account){.region = "eu-west-1"},
                              &arena, &err));
    bool found = locate_url((struct source_list){&source, 1}, url, &arena, &location, &err);
    assert_int_equal(found, expected != NULL);
    if (found && expected)
        assert_string_equal(arena_format(&arena, "%s%s", source.root, location.path), expected);
    arena_free(&arena);
}

static void a_bucket_is_at_aws_by_default(void **state)
{
    check("s3://shop", "s3://shop/a+b%20c", "https://shop.s3.eu-west-1.amazonaws.com/a%2Bb%20c");
    check("s3://shop.example/x", "s3://shop.example/x/a",
          "https://s3.eu-west-1.amazonaws.com/shop.example/x/a");
    check("s3://shop/x", "s3://shop/x2/a", NULL);
    check("s3://shop", "s3://shop2/a", NULL);
}

static void a_host_matches_in_its_normal_form_only(void **state)
{
    const char *place = "https://Shop.example";
    check(place, "HTTPS://shop.EXAMPLE:443/a b?v=1", "https://shop.example:443/a%20b?v=1");
    check(place, "https://user@shop.example/a", "https://shop.example:443/a");
    check("http://[::1]:81/x", "http://[::1]:81/x/a", "http://[::1]:81/x/a");
    check(place, "https://shop.example.other.example/a", NULL);
    check(place, "https://shop.example@other.example/a", NULL);
    check(place, "https://shop.example:444/a", NULL);
    check(place, "http://shop.example:443/a", NULL);
    check(place, "shop.example/a", NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bucket_is_at_aws_by_default),
        cmocka_unit_test(a_host_matches_in_its_normal_form_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

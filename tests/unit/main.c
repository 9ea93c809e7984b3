// Runs every suite, or the one named in CK_RUN_SUITE, from the project's root.
#include "tests/unit/suite.h"

DEFINE_REGISTRY(suites, UnitSuite, suite_at)

enum { TIMEOUT_SECONDS = 120 };

int main(void) {
    SRunner *runner = srunner_create(NULL);
    for (size_t i = 0; suite_at(i); i++) {
        TCase *tests = tcase_create(suite_at(i)->name);
        tcase_set_timeout(tests, TIMEOUT_SECONDS);
        for (const TTest *const *test = suite_at(i)->tests(); *test; test++)
            tcase_add_test(tests, *test);
        Suite *suite = suite_create(suite_at(i)->name);
        suite_add_tcase(suite, tests);
        srunner_add_suite(runner, suite);
    }
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
